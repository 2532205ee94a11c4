// Looking up documents, topics and communities, and the rows that stand for them in lists.

const { documents, topics } = data;
const communities = new Map(data.communities.map((community) => [community.number, community]));
const mapped = data.map?.communities ?? [];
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

const titleOf = (place) => documents.titles[place] || documents.ids[place];
const shownId = (place) => documents.titles[place] && documents.ids[place];
const keywordsOf = (place) => documents.keywords[place].slice(0, 8).map((w) => documents.words[w]);
const documentAddress = (place) => address("document", documents.ids[place]);

function colourOf(community) {
  const place = mapped.indexOf(community);
  return place < 0 ? "plain" : `c${data.map.colours[place]}`;
}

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

const communityBadge = (number) =>
  html("span", { class: `badge round ${colourOf(number)}`, title: `Community ${number}` }, number);

const topicRow = (topic, more) =>
  row({
    href: topicAddress(topic),
    badge: topicBadge(topic),
    text: topics[topic].name,
    ...more,
  });

const communityRow = (number, more) =>
  row({
    href: communities.has(number) && address("community", number),
    badge: communityBadge(number),
    text: communities.get(number)?.name ?? "A small community",
    ...more,
  });

const communityLabel = (number) =>
  `community ${number}${communities.has(number) ? `: ${communities.get(number).name}` : ""}`;

function documentRow(place, more, ...below) {
  const community = documents.communities?.[place];
  return row(
    {
      href: documentAddress(place),
      badge: community !== undefined && html("span", { class: `bullet ${colourOf(community)}` }),
      text: titleOf(place),
      detail: dotted(shownId(place), community !== undefined && communityLabel(community)),
      end: amount(counted(documents.degrees[place], "link")),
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
