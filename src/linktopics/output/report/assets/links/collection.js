// Looking up documents, topics and communities, and the rows that stand for them in lists.

const { documents, topics } = data;
const hasCommunities = data.matrix !== null;
const levels = data.levels.map((level) => new Map(level.map((one) => [one.number, one])));
const communities = levels[data.level];
const tabled = data.matrix?.communities ?? [];
const ARROW = data.fit.directed ? "→" : "↔";

/** What only some views need is computed when first asked for, so that a large report opens fast. */
function once(compute) {
  let value;
  return () => (value ??= compute());
}

const places = once(() => new Map(documents.ids.map((id, place) => [id, place])));
const mostLinked = once(() => descending(range(documents.ids.length), (p) => documents.degrees[p]));

const incoming = once(() => {
  const sources = documents.ids.map(() => []);
  documents.links.forEach((targets, source) => targets.forEach((to) => sources[to].push(source)));
  return sources;
});

const bareTitle = (place) => documents.titles[place] || documents.ids[place];
const bylineOf = (place) => documents.bylines?.[place] ?? "";
const titleOf = (place) => bylineOf(place) + bareTitle(place);
const unplaced = new Set(documents.standing?.unplaced);
const nearestCommunity = (place, level = data.level) => documents.levels?.[level][place];
const communityOf = (place, level) =>
  unplaced.has(place) ? undefined : nearestCommunity(place, level);

/** A row has room for only the end of a long path. */
function shownId(place) {
  const id = documents.ids[place];
  return documents.titles[place] && (id.length > 48 ? id.replace(/^.*\/(?=.*\/)/, "…/") : id);
}

const keywordsOf = (place) => documents.keywords[place].slice(0, 8).map((w) => documents.words[w]);
const documentAddress = (place) => address("document", documents.ids[place]);

const communityAddress = (number, level = data.level) =>
  address("community", number, ...(level === data.level ? [] : [level]));

/** What the groups of a level are called, as [one, many]. */
function nounsOf(level) {
  if (level === data.level) return ["community", "communities"];
  return level < data.level ? ["area", "areas"] : ["subgroup", "subgroups"];
}

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const regionsByKey = new Map(data.map.regions.map((one) => [`${one.level} ${one.number}`, one]));
const regionOf = (number, level = data.level) => regionsByKey.get(`${level} ${number}`);

const colourOf = (number, level = data.level) => regionColour(regionOf(number, level));

const subjects = range(topics.length).filter((topic) => !topics[topic].background);

/** A topic's words by λ log p(word | topic) + (1 − λ) log lift (Sievert and Shirley 2014). */
function relevantWords(topic, lambda, count) {
  const relevance = ([, own, overall]) => Math.log(own) - (1 - lambda) * Math.log(overall);
  return descending(topics[topic].words, relevance).slice(0, count);
}

const likeliestWords = (topic, count) => relevantWords(topic, 1, count).map(([word]) => word);

const USUAL_RELEVANCE = 0.6;
let lastRelevance = USUAL_RELEVANCE;

/** The reader's λ goes with them from topic to topic, in the address. */
const topicAddress = (topic) =>
  address("topic", topic, ...(lastRelevance === USUAL_RELEVANCE ? [] : [lastRelevance]));

const topicBadge = (topic) => html("span", { class: "badge", title: `Topic ${topic}` }, topic);

const communityBadge = (number, level = data.level, colour = colourOf(number, level)) =>
  html(
    "span",
    { class: `badge round ${colour}`, title: `${capitalised(nounsOf(level)[0])} ${number}` },
    number,
  );

const topicRow = (topic, more) =>
  row({
    href: topicAddress(topic),
    badge: topicBadge(topic),
    text: topics[topic].name,
    detail: topics[topic].background && "Background",
    ...more,
  });

const markedName = ({ name, unstable }) => (unstable ? `${name} (unstable)` : name);

const communityRow = (number, more, level = data.level) =>
  row({
    href: levels[level].has(number) && communityAddress(number, level),
    badge: communityBadge(number, level),
    text: levels[level].has(number) ? markedName(levels[level].get(number)) : "A small community",
    ...more,
  });

const communityLabel = (number) =>
  `community ${number}${communities.has(number) ? `: ${markedName(communities.get(number))}` : ""}`;

function documentRow(place, more, ...below) {
  const community = communityOf(place);
  return row(
    {
      href: documentAddress(place),
      badge: community !== undefined && html("span", { class: `bullet ${colourOf(community)}` }),
      text: titleOf(place),
      detail: dotted(
        shownId(place),
        community !== undefined && communityLabel(community),
        unplaced.has(place) && "unplaced",
      ),
      end: !data.sample && amount(counted(documents.degrees[place], "link")),
      ...more,
    },
    below,
  );
}

/** Rows for [number, percentage] pairs, with bars scaled to the largest. */
function shareList(pairs, makeRow, options, colour = () => "") {
  const most = largest(pairs.map(([, share]) => share));
  return list(
    pairs,
    ([number, share]) =>
      makeRow(number, { end: amount(`${share}%`, share / most, colour(number)) }),
    options,
  );
}

/** A view beside the list of its siblings. */
function withIndex(label, numbers, current, makeRow, ...content) {
  return html(
    "div",
    { class: "with-index" },
    html("div", null, content),
    html(
      "nav",
      { class: "index", "aria-label": label },
      numbers.map((number) => makeRow(number, { current: number === current })),
    ),
  );
}

const numberIn = (text) => (/^\d+$/.test(text ?? "") ? Number(text) : NaN);
