// One community, at any level.

const LEADING_VALUES = 5;

function communityView(text, levelText) {
  const level = levelText ? numberIn(levelText) : data.level;
  const community = levels[level] && filteredLevel(level).get(numberIn(text));
  if (!community) return missing(`community ${text}`);
  const { number } = community;
  const members = membersOf(number, level);
  const region = regionOf(number, level);
  return withIndex(
    capitalised(nounsOf(level)[1]),
    [...levels[level].keys()].filter((other) => other === number || sizeOf(other, level)),
    number,
    (other, more) => communityRow(other, more, level),
    communityHeading(community),
    stack(
      region && mapCard(region),
      columns(
        stack(
          membersCard(community),
          mostCitedCard(members, "By their citations from its documents."),
        ),
        stack(
          card(
            { title: "Topics", note: "By their share of its text." },
            shareList(topicsOf(community), topicRow, { first: 6 }),
          ),
          level === data.level && trendCard("communities", number),
          leadingCard("Leading authors", "authors", community, members),
          leadingCard("Leading sources", "source", community, members),
          leadingCard("Leading folders", "folder", community, members),
          leadingCard("Leading keywords", KEYWORD, community, members),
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
    countedOf(size, levels[level].get(number).size, "document"),
    `${counted(inside, "link")} inside, ${whole(outside)} outside`,
    years && !filter.isOn && (years.first < years.last ? `${years.first} to ${years.last}` : `${years.first}`),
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
  const members = [...new Set([...central.filter(filter.passes), ...descending(inner.keys(), (one) => inner.get(one))])];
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
      end: !data.sample && amount(counted(inner.get(place), "link")),
    });
  const note = [
    `The most central first${data.sample ? "" : ", with their links inside"}.`,
    byText > 0 && !filter.isOn && `${counted(byText, "was", "were")} placed by text alone.`,
    members.length < size && `This page lists ${whole(members.length)} of them.`,
  ];
  return card(
    { title: "Documents", note: note.filter(Boolean).join(" ") },
    list(members, memberRow, { first: 12 }),
  );
}

/** For each listed member, its links to the others. */
function linksInside(community, level) {
  const members = membersOf(community, level);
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

/** Each value opens the members that have it. Spellings count together as they do in a condition. */
function leadingCard(title, name, { number, level }, members) {
  const { values, cells } = columnNamed(name) ?? {};
  if (!values) return null;
  const spellings = new Map();
  const keyOf = (code) => {
    const key = folded(values[code]).trim();
    if (!spellings.has(key)) spellings.set(key, values[code]);
    return key;
  };
  const keys = members.flatMap((place) => [...new Set(cells[place].map(keyOf))]);
  const leading = tally(keys.sort()).slice(0, LEADING_VALUES);
  const valueRow = ([key, count]) =>
    row({
      href: filterAddress(`${communityColumn(level)}=${number}`, `${name}=${spellings.get(key)}`),
      text: spellings.get(key),
      end: amount(whole(count), count / leading[0][1]),
    });
  return (
    leading.length > 0 && card({ title, note: "By their documents here." }, list(leading, valueRow))
  );
}

/** The links between two places of the matrix, whichever way they run. */
function linksBetween(one, other) {
  const links = matrixLinks();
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
