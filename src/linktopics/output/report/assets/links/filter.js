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
