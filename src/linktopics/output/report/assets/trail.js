// Where the reader was in each view that they left, so that Back and Forward return there.

const focusStops = () => [...document.querySelectorAll("a, button, input, select, [tabindex]")];
const listsInView = () => [...document.querySelectorAll(".list")];

const position = () => ({
  scroll: scrollY,
  focus: focusStops().indexOf(document.activeElement),
  lengths: listsInView().map((one) => one.firstChild.childElementCount),
});

function resume({ scroll, focus, lengths }) {
  listsInView().forEach((one, index) => {
    one.extend(Math.max(lengths[index] - one.firstChild.childElementCount, 0));
  });
  (focusStops()[focus] ?? byId("view")).focus({ preventScroll: true });
  scrollTo(0, scroll);
}

/** Each step of the history gets a key, since one address may be visited twice. */
class Trail {
  #positions = new Map();
  #key;

  constructor() {
    history.scrollRestoration = "manual";
    // The step itself outlives a reload, and these positions do not.
    addEventListener("beforeunload", () =>
      rewrite(location.hash, { key: this.#key, position: position() }),
    );
  }

  isCurrent() {
    return history.state?.key === this.#key;
  }

  leave() {
    this.#positions.set(this.#key, position());
  }

  /** Returns the position at which this step was left, if it has been visited. */
  enter() {
    const { key = Math.random(), position: beforeReload } = history.state ?? {};
    this.#key = key;
    rewrite(location.hash, { key });
    return this.#positions.get(key) ?? beforeReload;
  }
}
