// One community, at any level.

const LEADING_VALUES = [
  ["authors", "Leading authors", ["authors"]],
  ["sources", "Leading sources", ["source"]],
  ["keywords", "Leading keywords", ["keywords", "tags"]],
];

function communityView(text, levelText) {
  const level = levelText ? numberIn(levelText) : data.level;
  const community = levels[level]?.get(numberIn(text));
  if (!community) return missing(`community ${text}`);
  const { number } = community;
  const region = regionOf(number, level);
  return withIndex(
    capitalised(nounsOf(level)[1]),
    [...levels[level].keys()],
    number,
    (other, more) => communityRow(other, more, level),
    communityHeading(community),
    stack(
      region && mapCard(region),
      columns(
        membersCard(community),
        stack(
          card(
            { title: "Topics", note: "By their share of its text." },
            shareList(community.topics, topicRow, { first: 6 }),
          ),
          level === data.level && trendCard("communities", number),
          LEADING_VALUES.map(([key, ...rest]) => leadingCard(community.leading[key], ...rest)),
          level === data.level && tabled.includes(number) && neighboursCard(tabled.indexOf(number)),
        ),
      ),
      wordGraphCard(community.wordGraph),
    ),
  );
}

function communityHeading(community) {
  const { number, level, name, size, inside, outside, words, years, stability } = community;
  const eyebrow = dotted(
    `${capitalised(nounsOf(level)[0])} ${number}`,
    counted(size, "document"),
    `${counted(inside, "link")} inside, ${whole(outside)} outside`,
    years && (years.first < years.last ? `${years.first} to ${years.last}` : `${years.first}`),
    community.coverage > 0 && `its name occurs in at least ${community.coverage}%`,
    community.unstable && "unstable",
  );
  const crumb = (one) =>
    html("a", { href: communityAddress(one.number, one.level), dir: "auto" }, one.name);
  const crumbs = [
    html("a", { href: address("communities") }, "All"),
    ancestors(community).map(crumb),
  ];
  return [
    html("nav", { class: "crumbs", "aria-label": "Within" }, crumbs),
    heading(
      { eyebrow, title: name },
      chips(words),
      community.survives === false &&
        html(
          "p",
          { class: "caution" },
          `${UNSTABLE}: it overlaps its best match there by only ${percent(stability)}.`,
        ),
    ),
  ];
}

function ancestors({ level, parent }) {
  const above = levels[level - 1]?.get(parent);
  return above ? [...ancestors(above), above] : [];
}

function membersCard({ number, level, size, central, byText }) {
  const inner = linksInside(number, level);
  const members = [...new Set([...central, ...descending(inner.keys(), (one) => inner.get(one))])];
  const { standing } = documents;
  const strays = new Set(standing?.strays);
  const marks = (place) => [
    strays.has(place) ? "a stray" : `confidence ${standing.confidence[place]}%`,
    standing.byText[place] && "by text alone",
  ];
  const memberRow = (place) =>
    documentRow(place, {
      badge: null,
      detail: dotted(shownId(place), standing && marks(place)),
      end: amount(counted(inner.get(place), "link")),
    });
  const note = [
    "The most central first, with their links inside.",
    byText > 0 && `${counted(byText, "was", "were")} placed by text alone.`,
    members.length < size && `This page lists ${whole(members.length)} of them.`,
  ];
  return card(
    { title: "Documents", note: note.filter(Boolean).join(" ") },
    list(members, memberRow, { first: 12 }),
  );
}

/** For each listed member, its links to the others. */
function linksInside(community, level) {
  const members = mostLinked().filter((place) => communityOf(place, level) === community);
  const partners = new Map(members.map((place) => [place, new Set()]));
  for (const source of members) {
    for (const target of documents.links[source].filter((place) => partners.has(place))) {
      partners.get(source).add(target);
      // In a directed model the link back counts as another.
      partners.get(target).add(data.fit.directed ? -1 - source : source);
    }
  }
  return new Map(members.map((place) => [place, partners.get(place).size]));
}

/** Each value links to the documents that have it in the first of the columns `names` that does. */
function leadingCard(values, title, names) {
  const valueRow = ([text, count]) => {
    const column = metadata.find((one) => names.includes(one.name) && one.values.includes(text));
    const href = column && filterAddress([`${column.name}=${text}`]);
    return row({ href, text, end: amount(whole(count), count / values[0][1]) });
  };
  return (
    values.length > 0 && card({ title, note: "By their documents here." }, list(values, valueRow))
  );
}

/** The links between two places of the matrix, whichever way they run. */
function linksBetween(one, other) {
  const { links } = data.matrix;
  return links[one][other] + (data.fit.directed ? links[other][one] : 0);
}

function neighboursCard(own) {
  const others = range(tabled.length).filter(
    (other) => other !== own && linksBetween(own, other) > 0,
  );
  const ranked = descending(others, (other) => linksBetween(own, other));
  const neighbour = (other) => {
    const count = linksBetween(own, other);
    const share = count / linksBetween(own, ranked[0]);
    return communityRow(tabled[other], {
      end: amount(whole(count), share, colourOf(tabled[other])),
    });
  };
  return card(
    { title: "Linked communities", note: "By the links between them and this one." },
    list(ranked, neighbour, { first: 6 }),
  );
}
