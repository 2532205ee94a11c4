// Ways to colour the map's dots. Each takes the documents, and returns the `classOf` a
// document and the `entries` of its legend, as [class, text].

const N_COLOURS = 6;
const N_SHADES = 6;
const NO_COLOUR = "faint";

// The first colours are the style sheet's, which has them for a dark ground too.
for (const { number, colour } of regions.filter((one) => communityRegion(one) === one)) {
  const own = number < N_COLOURS ? `var(--c${number})` : colour;
  document.styleSheets[0].insertRule(`.community${number} { --colour: ${own} }`);
}

/** A subgroup has its community's colour. An area holds several, and has none. */
function regionColour(region) {
  const community = region && communityRegion(region);
  return community ? `community${community.number}` : "plain";
}

/** The colour that the style sheet gives a class, for a canvas. */
function cssColour(className) {
  const probe = document.body.appendChild(html("span", { class: className, hidden: "" }));
  const colour = getComputedStyle(probe).getPropertyValue("--colour");
  probe.remove();
  return colour;
}

const COMMUNITY_COLOURING = () => ({ classOf: (place) => regionColour(finestRegion(place)) });

/** The commonest values get a colour, and a document with several takes that of its rarest. */
function byCategory(members, valuesOf, nameOf) {
  const counts = new Map();
  for (const value of members.flatMap(valuesOf)) counts.set(value, (counts.get(value) ?? 0) + 1);
  const common = descending(counts.keys(), (value) => counts.get(value)).slice(0, N_COLOURS);
  const classOf = (place) => {
    const rank = largest(valuesOf(place).map((value) => common.indexOf(value)));
    return rank < 0 ? NO_COLOUR : `c${rank}`;
  };
  const entries = common.map((value, rank) => [`c${rank}`, nameOf(value)]);
  return { classOf, entries: [...entries, [NO_COLOUR, "Other, or none"]] };
}

/** Shades for bands of about equally many documents. NaN is unknown. */
function byAmount(members, amountOf, { unit = "", unknown = "Unknown" } = {}) {
  const sorted = Float64Array.from(members.map(amountOf).filter(Number.isFinite)).sort();
  const quantile = (band) => sorted[Math.floor((band * sorted.length) / N_SHADES)];
  const distinct = [...new Set(sorted)];
  const starts =
    distinct.length <= N_SHADES ? distinct : [...new Set(range(N_SHADES).map(quantile))];
  if (starts.length === 1 && distinct.length > 1) starts.push(distinct[1]);
  const shade = (band) => `shade${Math.round(((N_SHADES - 1) * band) / (starts.length - 1 || 1))}`;
  const classOf = (place) => {
    const band = starts.findLastIndex((start) => start <= amountOf(place));
    return band < 0 ? NO_COLOUR : shade(band);
  };
  const entries = starts.map((start, band) => {
    const end = distinct.findLast((value) => !(value >= starts[band + 1]));
    return [shade(band), `${start === end ? start : `${start} to ${end}`}${unit}`];
  });
  return { classOf, entries: [...entries, [NO_COLOUR, unknown]] };
}

/** A document's topics, the largest first, as [topic, percentage]. */
function allTopicShares(place, most = Infinity) {
  const flat = documents.topics[place];
  return range(Math.min(flat.length / 2, most)).map((index) => flat.slice(2 * index, 2 * index + 2));
}

/** The topics shown for a document: its largest, and up to four more of at least 3%. */
const topicShares = (place) => allTopicShares(place, 5).filter(([, share], n) => share >= 3 || !n);

function mainTopicColouring(members) {
  const main = (place) => topicShares(place).find(([topic]) => !topics[topic].background) ?? [];
  return byCategory(
    members,
    (place) => main(place).slice(0, documents.lengths[place] ? 1 : 0),
    (topic) => topics[topic].name,
  );
}

function topicColouring(topic) {
  const share = (place) => topicShares(place).find(([own]) => own === topic)?.[1] ?? NaN;
  return (members) => byAmount(members, share, { unit: "%", unknown: "Not among its main topics" });
}

const numberOf = (text) => (text.trim() ? Number(text) : NaN);

/** By the top level, beneath any folders that hold everything, such as a site's content/. */
function folderColouring(values, cells) {
  return (members) => {
    const paths = values.map((value) => value.split("/").filter((part) => part && part !== "."));
    const nested = paths.filter((path) => path.length > 0);
    const differs = (depth) => new Set(nested.map((path) => path[depth]).filter(Boolean)).size !== 1;
    let depth = 0;
    while (!differs(depth)) depth++;
    const tops = paths.map((path) => path.slice(0, depth + 1).join("/"));
    const topsOf = (place) => cells[place].map((code) => tops[code]).filter(Boolean);
    return byCategory(members, topsOf, String);
  };
}

/** Numbers get shades, and so do dates, by their year. */
function metadataColouring({ name, values, cells }) {
  if (name === "folder") return folderColouring(values, cells);
  return (members) => {
    const numbers = values.map((value) => numberOf(value.replace(/^(\d{4})-\d\d-\d\d.*/, "$1")));
    return numbers.every(Number.isFinite)
      ? byAmount(members, (place) => numbers[cells[place][0]] ?? NaN)
      : byCategory(
          members,
          (place) => cells[place],
          (code) => values[code],
        );
  };
}

const confidenceColouring = (members) =>
  byAmount(members, (place) => documents.standing.confidence[place], { unit: "%" });

/** Under each heading, [name, colouring]. */
const COLOURINGS = {
  "The model": [
    hasCommunities && ["Community", COMMUNITY_COLOURING],
    ["Main topic", hasCommunities ? mainTopicColouring : COMMUNITY_COLOURING],
    documents.standing && ["Confidence", confidenceColouring],
  ].filter(Boolean),
  Metadata: documents.metadata.map((column) => [column.name, metadataColouring(column)]),
  "One topic": topics.map(({ name }, topic) => [`${topic} · ${name}`, topicColouring(topic)]),
};

/** The reader's choice goes with them from view to view. */
let chosenColouring = COMMUNITY_COLOURING;

function colouringMenu(onChange) {
  const option = ([name, colouring]) =>
    Object.assign(html("option", null, name), {
      colouring,
      defaultSelected: colouring === chosenColouring,
    });
  const groups = Object.entries(COLOURINGS)
    .filter(([, choices]) => choices.length > 0)
    .map(([label, choices]) => html("optgroup", { label }, choices.map(option)));
  const onchange = ({ target }) => {
    chosenColouring = target.selectedOptions[0].colouring;
    onChange();
  };
  return html("label", { class: "menu" }, "Colour by", html("select", { onchange }, groups));
}
