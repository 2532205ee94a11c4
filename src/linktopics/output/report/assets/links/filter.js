// The one filter: which documents pass the conditions in the address, and the bar that sets them.

/**
 * Every view reads this as it is drawn, and is drawn again when the filter changes. Just before
 * that, the window gets a "filterchange" event.
 */
const filter = {
  conditions: [], // as `conditionOf` gives them, those with faults included
  isOn: false,
  passes: () => true,
  /** The documents that pass, the most linked first. */
  places: mostLinked,
};

function applyFilter(texts) {
  if (JSON.stringify(texts) === JSON.stringify(filter.conditions.map(({ text }) => text))) return;
  const conditions = texts.map(conditionOf);
  const tests = conditions.filter(({ fault }) => !fault).map(({ holds }) => holds);
  const passing = documents.ids.map((_, place) => tests.every((holds) => holds(place)));
  Object.assign(filter, {
    conditions,
    isOn: tests.length > 0,
    passes: (place) => passing[place],
    places: once(() => mostLinked().filter(filter.passes)),
  });
  dispatchEvent(new Event("filterchange"));
}

addEventListener("arrive", () => applyFilter(where));

/** A count under the filter, beside the whole: "12 of 40". */
const partOf = (count, all) => (count < all ? `${whole(count)} of ${whole(all)}` : whole(all));
const countedOf = (count, all, noun) => `${partOf(count, all)} ${noun}${all === 1 ? "" : "s"}`;

/** As `once`, until the filter changes. */
function perFilter(compute) {
  const known = new Map();
  addEventListener("filterchange", () => known.clear());
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

/** The links between documents that pass. Without directions, a link and the link back are one. */
const filteredLinks = perFilter(() => {
  const links = filter
    .places()
    .flatMap((from) => documents.links[from].filter(filter.passes).map((to) => [from, to]));
  const key = (from, to) => from * documents.ids.length + to;
  const present = new Set(data.fit.directed ? [] : links.map((link) => key(...link)));
  const pairs = links.filter(([from, to]) => from <= to || !present.has(key(to, from)));
  return { links, pairs };
});

/** A level's communities by number, with the `size`, `inside` and `outside` of what passes. */
const filteredLevel = perFilter((level) => {
  if (!filter.isOn) return levels[level];
  const empty = { size: 0, inside: 0, outside: 0 };
  const all = new Map(data.levels[level].map((one) => [one.number, { ...one, ...empty }]));
  const groupOf = (place) => all.get(communityOf(place, level));
  for (const group of filter.places().map(groupOf)) if (group) group.size++;
  for (const pair of filteredLinks().pairs) {
    const [one, other] = pair.map(groupOf);
    if (one && one === other) one.inside++;
    else for (const group of [one, other]) if (group) group.outside++;
  }
  return all;
});

const sizeOf = (number, level = data.level) => filteredLevel(level).get(number)?.size ?? 0;
const communitiesInView = () => [...filteredLevel(data.level).values()].filter(({ size }) => size);
const membersOf = (number, level) =>
  filter.places().filter((place) => communityOf(place, level) === number);

/** `data.size`, for what passes. */
const sizeInView = perFilter(() => {
  if (!filter.isOn) return data.size;
  const apart = (kind) => documents.standing?.[kind].filter(filter.passes).length ?? 0;
  return {
    documents: filter.places().length,
    links: filteredLinks().links.length,
    pairs: filteredLinks().pairs.length,
    inside: sum(communitiesInView().map(({ inside }) => inside)),
    tokens: sum(filter.places().map((place) => documents.lengths[place])),
    communities: communitiesInView().length,
    strays: apart("strays"),
    unplaced: apart("unplaced"),
  };
});

/** The links from row to column of the block matrix. */
const matrixLinks = perFilter(() => {
  if (!filter.isOn) return data.matrix.links;
  const links = tabled.map(() => tabled.map(() => 0));
  for (const pair of filteredLinks().pairs) {
    const [from, to] = pair.map((place) => tabled.indexOf(communityOf(place)));
    if (from < 0 || to < 0) continue;
    links[from][to]++;
    if (!data.fit.directed && from !== to) links[to][from]++;
  }
  return links;
});

/** Each topic's share of these documents' words. */
function topicMix(some) {
  const words = topics.map(() => 0);
  for (const place of some) {
    for (const [topic, share] of allTopicShares(place)) words[topic] += share * documents.lengths[place];
  }
  const total = sum(words) || 1;
  return words.map((own) => own / total);
}

const topicSizes = perFilter(() =>
  filter.isOn ? topicMix(filter.places()).map((share) => ({ share, percent: percent(share) })) : topics,
);

/** A community's topics, as [topic, percentage]. */
function topicsOf({ number, level, topics: unfiltered }) {
  if (!filter.isOn) return unfiltered;
  const shares = topicMix(membersOf(number, level)).map((own, n) => [n, Math.round(100 * own)]);
  return descending(shares, ([, share]) => share).filter(([, share]) => share);
}

// The bar. Each control stands for the conditions that start with its prefix.

const MOST_CHOICES = 300; // The commonest. Any other can be typed as a condition.
const CONFIDENCES = [50, 70, 90];

function changeFilter(conditions) {
  const fragment = addressWith([...new Set(conditions)], ...currentParts());
  if (fragment !== location.hash) location.hash = fragment;
}

/** A menu of [value, text] choices. With `adds`, a choice joins the earlier ones. */
function filterMenu(label, prefix, choices, adds = false) {
  if (!choices.length) return null;
  const onchange = ({ target: { value } }) =>
    changeFilter([
      ...where.filter((text) => adds || !text.startsWith(prefix)),
      ...(value ? [prefix + value] : []),
    ]);
  const option = ([value, text]) => html("option", { value }, text);
  const menu = html("select", { onchange, "aria-label": label });
  addEventListener("arrive", () => {
    const chosen = adds ? "" : (where.find((t) => t.startsWith(prefix))?.slice(prefix.length) ?? "");
    const typed = chosen && !choices.some(([value]) => value === chosen) ? [[chosen, chosen]] : [];
    menu.replaceChildren(...[["", adds ? "Add one" : "Any"], ...typed, ...choices].map(option));
    menu.value = chosen;
  });
  return html("label", null, label, menu);
}

function valueMenu(label, name, adds) {
  const { values = [], cells = [] } = columnNamed(name) ?? {};
  const counts = values.map(() => 0);
  for (const own of cells) for (const code of own) counts[code]++;
  const choices = descending(range(values.length), (code) => counts[code])
    .slice(0, MOST_CHOICES)
    .map((code) => [values[code], `${values[code]} (${whole(counts[code])})`]);
  if (name === FOLDER) choices.sort(([one], [other]) => one.localeCompare(other));
  return filterMenu(label, `${name}=`, choices, adds);
}

function filterControls() {
  const years = [...(columnNamed("year")?.values ?? [])].sort((a, b) => a - b).map((y) => [y, y]);
  const confidences = documents.standing ? CONFIDENCES.map((n) => [`${n}`, `${n}% or more`]) : [];
  return [
    filterMenu("From year", "year>=", years),
    filterMenu("To year", "year<=", years),
    valueMenu("Source", "source"),
    valueMenu("Folder", FOLDER),
    valueMenu("Tag", "tags", true),
    filterMenu("Confidence", `${CONFIDENCE}>=`, confidences),
  ];
}

function filterBar() {
  const sound = () => filter.conditions.filter(({ fault }) => !fault).map(({ text }) => text);
  const input = html("input", {
    placeholder: "name=value, or != < <= > >=",
    title: "In a value, * stands for any text.",
    list: "names",
    autocomplete: "off",
    spellcheck: "false",
    onkeydown: ({ key, isComposing }) => {
      const text = input.value.trim();
      if (key === "Enter" && !isComposing && text) changeFilter([...sound(), text]);
    },
  });
  const names = [...filterColumns.keys()].map((name) => html("option", { value: `${name}=` }));
  const [summary, state] = [html("summary"), html("div")];
  const controls = html(
    "div",
    { class: "controls" },
    filterControls(),
    html("label", null, "Add a condition", input, html("datalist", { id: "names" }, names)),
  );
  const details = html("details", null, summary, controls);
  const chip = (text, kept, label) =>
    html(
      "li",
      null,
      html("a", { href: addressWith(kept, ...currentParts()), "aria-label": label }, text),
    );
  addEventListener("arrive", () => {
    const [texts, faults] = [sound(), filter.conditions.filter(({ fault }) => fault)];
    const passing = filter.isOn && countedOf(filter.places().length, documents.ids.length, "document");
    summary.textContent = dotted("Filter", passing);
    input.value = faults[0]?.text ?? "";
    details.open ||= faults.length > 0;
    const remover = (text) => chip(`${text} ×`, texts.filter((t) => t !== text), `Remove ${text}`);
    state.replaceChildren(
      ...faults.map(({ text, fault }) =>
        html("p", { role: "alert" }, `“${text}” is not applied. ${fault}`),
      ),
      html("ul", { class: "chips" }, texts.map(remover), texts.length > 1 && chip("Clear all", [])),
    );
  });
  return html("aside", { class: "filter", "aria-label": "Filter" }, details, state);
}
