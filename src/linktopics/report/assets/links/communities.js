// All the communities, and one community.

function communitiesView() {
  if (!data.map) return missing("communities");
  const most = largest(data.communities.map(({ size }) => size));
  const communityTile = ({ number, name, words, size }) =>
    tile({
      href: address("community", number),
      badge: communityBadge(number),
      name,
      words,
      end: amount(counted(size, "document"), size / most, colourOf(number)),
    });
  return [
    heading({
      title: "Communities",
      lead:
        "A community is a group of documents that link alike, most often to one another. " +
        "Each is named by the words that set it apart.",
    }),
    stack(
      card({ title: "Map", more: moreLink(address("matrix"), "As a matrix") }, communityMap()),
      list(data.communities, communityTile, { first: 120, className: "tiles" }),
    ),
  ];
}

function communityView(text) {
  const community = communities.get(numberIn(text));
  if (!community) return missing(`community ${text}`);
  const { number, name, size, inside, outside, words } = community;
  const inner = linksInside(number);
  const members = descending(inner.keys(), (place) => inner.get(place));
  const memberRow = (place) =>
    documentRow(place, {
      badge: null,
      detail: shownId(place),
      end: amount(counted(inner.get(place), "link")),
    });
  const graph = documentGraph(members, colourOf(number));
  const links = `${counted(inside, "link")} inside, ${whole(outside)} outside`;
  const listed = members.length < size ? ` This page lists ${whole(members.length)} of them.` : "";
  return withIndex(
    "Communities",
    [...communities.keys()],
    number,
    communityRow,
    heading(
      { eyebrow: `Community ${number} · ${counted(size, "document")} · ${links}`, title: name },
      chips(words),
    ),
    stack(
      graph &&
        card(
          {
            title: "Links inside",
            note: "Among its most central documents. A larger dot has more links; select one to open it.",
          },
          graph,
        ),
      columns(
        card(
          { title: "Documents", note: `By their links inside the community.${listed}` },
          list(members, memberRow, { first: 12 }),
        ),
        stack(
          card(
            { title: "Topics", note: "By their share of its text." },
            shareList(community.topics, topicRow, { first: 6 }),
          ),
          mapped.includes(number) && neighboursCard(mapped.indexOf(number)),
        ),
      ),
    ),
  );
}

/** For each listed member, its links to the others. */
function linksInside(community) {
  const members = mostLinked().filter((place) => documents.communities[place] === community);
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

function neighboursCard(own) {
  const others = range(mapped.length).filter(
    (other) => other !== own && linksBetween(own, other) > 0,
  );
  const ranked = descending(others, (other) => linksBetween(own, other));
  const neighbour = (other) => {
    const count = linksBetween(own, other);
    const share = count / linksBetween(own, ranked[0]);
    return communityRow(mapped[other], {
      end: amount(whole(count), share, colourOf(mapped[other])),
    });
  };
  return card(
    { title: "Linked communities", note: "By the links between them and this one." },
    list(ranked, neighbour, { first: 6 }),
  );
}
