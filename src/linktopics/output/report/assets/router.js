// Every view has a fragment of the form #/view/part/part?where=condition&where=condition.

/** The conditions of the current address. Every link carries them on. */
let where = [];

function addressWith(conditions, ...parts) {
  const query = conditions.map((text) => `where=${encodeURIComponent(text)}`).join("&");
  return `#/${parts.map(encodeURIComponent).join("/")}${query && "?"}${query}`;
}

const address = (...parts) => addressWith(where, ...parts);

function currentRoute() {
  const decoded = (part) => {
    try {
      return decodeURIComponent(part);
    } catch {
      return part; // Typed by hand, with a bare per cent sign.
    }
  };
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split(/[?&]where=/);
  const parts = path.split("/").map(decoded);
  // The list of documents also takes conditions as parts: #/documents/year>=2020.
  const own = parts[0] === "documents" ? parts.splice(1) : [];
  return { parts, conditions: [...new Set([...own, ...query.map(decoded)])].filter(Boolean) };
}

const currentParts = () => currentRoute().parts;

/** Change the fragment without a step in the history. The whole URL is for a notebook's frame. */
function rewrite(fragment, state = history.state) {
  try {
    history.replaceState(state, "", location.href.split("#")[0] + fragment);
  } catch {
    // Safari refuses more than a hundred changes in ten seconds; the view is right regardless.
  }
}

/** What the live page adds: views, their tabs, and a step after any view is shown. */
const added = { views: {}, tabs: {}, shown() {} };

/** `views` maps a name to {tab, show(...parts)}, and `tabs` maps a view's name to its label. */
function start(ownViews, ownTabs) {
  const views = { ...ownViews, ...added.views };
  const tabs = { ...added.tabs, ...ownTabs };
  const [main, search] = [byId("view"), byId("search")];
  byId("tabs").append(
    ...Object.entries(tabs).map(([name, label]) =>
      html("a", { href: address(name), "data-tab": name }, label),
    ),
  );

  function show([name, ...parts]) {
    const view = Object.hasOwn(views, name) ? views[name] : { show: () => missing("such view") };
    dispatchEvent(new Event("arrive"));
    main.replaceChildren();
    fill(main, null, [view.show(...parts)]);
    document.querySelector(".brand").href = address();
    for (const tab of byId("tabs").children) {
      tab.href = address(tab.dataset.tab);
      if (tab.dataset.tab === (view.tab ?? name)) tab.setAttribute("aria-current", "page");
      else tab.removeAttribute("aria-current");
    }
    added.shown(name, ...parts);
    const own = main.querySelector("h1").textContent;
    document.title = own === reportTitle ? own : `${own} · ${reportTitle}`;
    drawFigures();
    const entry = main.querySelector(".index [aria-current]");
    entry?.closest(".index").scrollTo(0, entry.offsetTop - innerHeight / 3);
  }

  const trail = new Trail();

  function arrive() {
    const { parts, conditions } = currentRoute();
    where = conditions;
    const left = trail.enter();
    search.value = parts[0] === "search" ? parts.slice(1).join("/") : "";
    show(parts);
    if (left) resume(left);
    return left;
  }

  addEventListener("hashchange", () => {
    if (trail.isCurrent()) return; // Typing has shown it already.
    trail.leave();
    if (arrive() || document.activeElement.closest(".filter :is(input, select)")) return;
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  });
  addEventListener("resize", drawFigures);
  search.addEventListener("input", () => {
    const fragment = address("search", search.value);
    if (currentParts()[0] === "search") rewrite(fragment);
    else {
      trail.leave();
      location.hash = fragment;
      trail.enter();
    }
    show(["search", search.value]);
    scrollTo(0, 0);
  });
  followFragments();
  listenToKeys(main, search);
  arrive();
}

/** In a notebook's frame, a link to "#..." would load the notebook's own address. */
function followFragments() {
  addEventListener("click", (event) => {
    const link = event.target.closest("a");
    const href = link?.getAttribute("href");
    if (href?.startsWith("#") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      link.focus({ preventScroll: true }); // Safari does not, and Back returns to it.
      location.hash = href;
    }
  });
}

const TEXT_FIELDS = "input:not([type=range]), textarea, select, [contenteditable]";

function listenToKeys(main, search) {
  byId("skip").addEventListener("click", () => main.focus());
  addEventListener("keydown", (event) => {
    const results = currentParts()[0] === "search" ? [...main.querySelectorAll("a.row")] : [];
    const stops = [search, ...results];
    const place = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "/" && !event.target.matches(TEXT_FIELDS)) {
      search.focus();
      search.select();
    } else if (step && place >= 0) stops[place + step]?.focus();
    else if (event.key === "Enter" && place === 0 && !event.isComposing && results.length) {
      location.hash = results[0].getAttribute("href");
    } else return;
    event.preventDefault();
  });
}
