// What `linktopics serve` adds: the note saved last, a draft, the model's own search, and renaming.

const live = { state: null, chosen: 0, message: "", busy: false, draft: "", building: null };
const liveEdition = Number(document.documentElement.dataset.edition);
const livePane = html("div", { class: "live" });
const liveIsShown = () => livePane.isConnected;

/** Ask the server. Addresses are relative, and so carry the secret of the page's own. */
async function liveAsk(name, body) {
  const request = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(name, request).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("The server has stopped. Start it again, and open its new address.");
  }
  const answer = await response.json().catch(() => ({ error: "the server failed. See its log." }));
  if (!response.ok) throw new Error(`Not done: ${answer.error}`);
  return answer;
}

const liveWhere = () => filter.conditions.filter(({ fault }) => !fault).map(({ text }) => text);

/** Show a state under the filter, unless a later one has come meanwhile. */
async function liveTake(unfiltered) {
  const [conditions, state] = [filter.conditions, { ...unfiltered }];
  if (state.note && filter.isOn) {
    state.note = await liveAsk("note", { where: liveWhere() }).catch((error) => {
      state.problem = error.message;
    });
  }
  if (state.version < live.state?.version) return;
  if (conditions !== filter.conditions) return liveTake(unfiltered);
  const [before, now] = [live.state?.note, state.note];
  const chosen = before?.missing[live.chosen]?.id;
  const place = now?.missing.findIndex(({ id }) => id === chosen) ?? -1;
  if (before?.id !== now?.id) live.chosen = 0;
  else if (place >= 0) live.chosen = place;
  Object.assign(live, { unfiltered, state, message: "" });
  liveDraw();
}

function liveFail(error) {
  live.message = error.message;
  liveDraw();
}

async function liveFollow() {
  for (;;) {
    await liveTake(await liveAsk(`state?after=${live.state?.version ?? ""}`));
    liveRefresh();
  }
}

// The report's views are built apart from the answers, and only while somebody looks at them.

const liveNotice = html("p", { class: "caution", role: "status" });

/**
 * Have an outdated view built again. It gives way once the reader is elsewhere or moves on, or at
 * once if it lacks what they came for. A search is answered afresh, and would only be slowed.
 */
function liveRefresh() {
  const isOutdated = live.state?.edition !== liveEdition && live.state?.synced;
  const [name] = currentParts();
  if (!isOutdated || document.hidden || name === "search" || Object.hasOwn(added.views, name)) return;
  const lacking = () => byId("view").querySelector(".lacking");
  lacking()?.replaceChildren("It will be here in a moment.");
  byId("view").querySelector(".heading")?.append(liveNotice);
  if (live.building) return;
  liveNotice.textContent = "This view is being brought up to date.";
  live.building = liveAsk("rebuild", {}).then(
    () => {
      const reload = html("button", { type: "button", onclick: () => location.reload() }, "Reload");
      liveNotice.replaceChildren("A newer version of this view is ready. ", reload);
      // A reload would lose a draft, or a letter of a query.
      const unlessWriting = () => live.draft || currentParts()[0] === "search" || location.reload();
      addEventListener("hashchange", unlessWriting);
      if (!document.hasFocus() || lacking()) unlessWriting();
    },
    (error) => (liveNotice.textContent = error.message),
  );
}

// The note that was saved last.

async function liveAct(name, body) {
  if (live.busy || !body.key) return;
  live.busy = true;
  livePane.ariaBusy = "true";
  try {
    await liveTake(await liveAsk(name, body));
  } catch (error) {
    live.message = error.message;
  }
  live.busy = false;
  livePane.ariaBusy = null;
  liveDraw();
}

const liveOffer = () => live.state?.note?.missing[live.chosen];

function liveChoose(step) {
  live.chosen += step;
  liveDraw();
  livePane.querySelector(".offer[aria-current]")?.scrollIntoView({ block: "nearest" });
}

const liveKeys = {
  a: (offer = liveOffer()) => liveAct("accept", { key: offer?.key, see_also: false }),
  s: (offer = liveOffer()) => liveAct("accept", { key: offer?.key, see_also: true }),
  d: (offer = liveOffer()) => liveAct("dismiss", { key: offer?.key }),
  u: () => liveAct("undo", { key: live.state?.undo?.key }),
  j: () => liveChoose(1),
  k: () => liveChoose(-1),
};

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest?.("input, textarea, select");
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  // A key that is held down would accept links that nobody has read.
  const isHeld = event.repeat && !"jk".includes(event.key);
  if (liveIsShown() && !isTyping && !isChord && !isHeld && Object.hasOwn(liveKeys, event.key)) {
    event.preventDefault();
    liveKeys[event.key]();
  }
});

function liveButton(label, key, offer) {
  const attributes = { type: "button", "aria-keyshortcuts": key };
  return html("button", { ...attributes, onclick: () => liveKeys[key](offer) }, label);
}

/** A page from a server may not open a file: address, so only an editor's own is offered. */
function liveOpen({ open }) {
  return open?.startsWith("obsidian:") && html("a", { class: "more", href: open }, "Open");
}

/** A document, or without an id a work outside the collection. */
function liveRow({ id, title, reasons, linked }) {
  return row({
    href: id !== null && address("document", id),
    text: title,
    detail: dotted(id === null && "Outside the collection", reasons.slice(0, 2)),
    end: linked && html("span", { class: "badge" }, "linked"),
  });
}

const liveRows = (found) =>
  list(found, (one) => [liveRow(one), liveOpen(one)], { className: "openable" });

function liveSentence({ place: { text, line }, around: [before, after] }) {
  const parts = [before, html("mark", null, text), after];
  return html("blockquote", { dir: "auto" }, parts, html("small", null, ` line ${line}`));
}

function liveOfferItem(offer, place) {
  return html(
    "li",
    { class: "offer", "aria-current": place === live.chosen && "true" },
    liveRow(offer),
    offer.place && liveSentence(offer),
    offer.refusal
      ? hint(`No edit, since ${offer.refusal}.`)
      : hint("Writes ", command(offer.link), offer.place ? "" : " under “See also”"),
    html(
      "div",
      { class: "actions" },
      !offer.refusal && liveButton("Accept", "a", offer),
      offer.place && liveButton("See also", "s", offer),
      liveButton("Dismiss", "d", offer),
      liveOpen(offer),
    ),
  );
}

function liveNote(note) {
  const brokenRow = ({ target, line, likely }) =>
    row({ text: target, detail: dotted(`line ${line}`, likely && `perhaps “${likely}”`) });
  return columns(
    card(
      { title: "Links that it lacks", note: "j and k choose one." },
      note.missing.length ? html("ul", null, note.missing.map(liveOfferItem)) : muted("None."),
    ),
    stack(
      card({ title: "Related notes" }, liveRows(note.related)),
      card(
        { title: "Broken links" },
        (note.checked || note.broken.length > 0) && list(note.broken, brokenRow),
        !note.checked && muted("Checking its new links…"),
      ),
    ),
  );
}

function liveDraw() {
  const { note, undo, problem, watching } = live.state ?? {};
  live.chosen = clamp(live.chosen, 0, Math.max((note?.missing.length ?? 0) - 1, 0));
  const waiting = watching === false ? "This model has no folder of notes to follow." : "Reading…";
  const alert = live.message || problem;
  const step = undo && (undo.note === note?.id ? undo.label : `${undo.label}, in ${undo.note}`);
  livePane.replaceChildren();
  fill(livePane, null, [
    heading(
      note
        ? { eyebrow: [`Saved last: ${note.path} `, liveOpen(note)], title: note.title }
        : { title: "This note", lead: waiting },
    ),
    note && liveNote(note),
    (alert || undo) &&
      html(
        "div",
        { class: "outcome" },
        alert && html("p", { class: "caution", role: "alert" }, alert),
        undo && [html("p", { role: "status" }, step), liveButton("Undo", "u")],
      ),
  ]);
  if (liveIsShown()) document.title = `${note?.title ?? "This note"} · ${reportTitle}`;
}

// A draft, and a search.

/** Fill `element` with the documents that a question finds, unless it has left the page. */
async function liveList(element, name, body) {
  let content;
  try {
    content = liveRows(await liveAsk(name, { ...body, where: liveWhere() }));
  } catch (error) {
    content = html("p", { class: "caution", role: "alert" }, error.message);
  }
  element.replaceChildren(content);
}

function liveDraftView() {
  const text = html("textarea", { rows: 10, dir: "auto", "aria-label": "Draft" }, live.draft);
  text.addEventListener("input", () => (live.draft = text.value));
  const found = html("div", null, muted("Paste a draft first."));
  const ask = () => text.value.trim() && liveList(found, "draft", { text: text.value });
  ask();
  return html(
    "div",
    { class: "live" },
    heading({ title: "Draft", lead: "Paste a text, to see what it should link to or cite." }),
    columns(
      html("div", null, text, html("button", { type: "button", onclick: ask }, "Suggest")),
      card({ title: "Suggestions" }, found),
    ),
  );
}

const LIVE_PAUSE = 250; // ms without typing, after which passages are read from the files

function liveSearchCard(query) {
  const found = html("div", null, muted("Searching…"));
  liveList(found, "search", { query, passages: false }).then(() =>
    setTimeout(() => {
      const isInUse = found.contains(document.activeElement);
      if (found.isConnected && !isInUse) liveList(found, "search", { query, passages: true });
    }, LIVE_PAUSE),
  );
  const note = live.state?.meaning
    ? "By full text and by meaning."
    : "By full text. A model that is fitted with --embeddings is searched by meaning too.";
  return html("div", { class: "live found" }, card({ title: "Best matches", note }, found));
}

// Renaming.

function liveRenameButton(kind, number, level, old) {
  const input = html("input", { value: old, required: "", dir: "auto", "aria-label": "New name" });
  const outcome = html("p", { class: "hint", role: "alert" });
  const form = html("form", { class: "live rename" }, input, html("button", null, "Save"), outcome);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await liveAsk("rename", { kind, number, level, old, name: input.value });
      location.reload(); // The name is in every view.
    } catch (error) {
      outcome.textContent = error.message;
    }
  });
  const button = html("button", { type: "button", class: "rename" }, "Rename");
  button.addEventListener("click", () => {
    button.replaceWith(form);
    input.select();
  });
  return button;
}

await liveAsk("state").then(liveTake).catch(liveFail);
for (const { kind, number, level, old, name } of live.state?.renames ?? []) {
  const named = kind === "topic" ? data.topics[number] : levels[level]?.get(number);
  if (named?.name === old) named.name = name;
}
document.addEventListener("visibilitychange", liveRefresh);
addEventListener("filterchange", () => liveTake(live.unfiltered));
added.tabs = { ...(live.state?.watching && { note: "This note" }), draft: "Draft" };
added.views = { note: { show: () => livePane }, draft: { show: liveDraftView } };
added.shown = (name, ...parts) => {
  const [tabs, tab] = [byId("tabs"), byId("tabs").querySelector("[aria-current]")];
  if (tab) tabs.scrollLeft = tab.offsetLeft - tabs.offsetLeft - (tabs.clientWidth - tab.clientWidth) / 2;
  if (Object.hasOwn(added.views, name)) return;
  const top = byId("view").querySelector(".heading");
  const number = Number(parts[0]);
  const level = Number((name === "community" && parts[1]) || data.level);
  const named = { topic: data.topics[number], community: levels[level]?.get(number) };
  if (name === "search" && parts.join("").trim()) {
    // The counts are those of the lists that follow them.
    top.after(fill(liveSearchCard(parts.join("/")), null, [top.querySelector(".lead")]));
  } else if (Object.hasOwn(named, name) && named[name]) {
    top.append(liveRenameButton(name, number, level, named[name].name));
  }
  liveRefresh();
};

if (!location.hash && added.tabs.note) rewrite(address("note"));
liveFollow().catch(liveFail);
