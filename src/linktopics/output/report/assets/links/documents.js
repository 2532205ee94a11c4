// All the documents, and one document.

function documentsView() {
  const chosen = filter.places();
  const part = chosen.length < data.size.documents ? ` of ${whole(data.size.documents)}` : "";
  const withWords = (place) =>
    documentRow(place, { detail: dotted(shownId(place), keywordsOf(place).slice(0, 6)) });
  return [
    heading({
      title: "Documents",
      lead: `${whole(chosen.length)}${part}, the most linked first. Press / to search.`,
    }),
    html("section", { class: "card" }, list(chosen, withWords, { className: "ruled" })),
  ];
}

function documentView(...parts) {
  const id = parts.join("/");
  const place = places().get(id);
  if (place === undefined) return missing(`document “${id}”`);
  const size = counted(documents.lengths[place], "counted word");
  const url = documents.urls?.[place];
  return [
    heading(
      {
        eyebrow: [
          documents.titles[place] ? [html("bdi", null, id), " · "] : null,
          size,
          /^https?:\/\//i.test(url ?? "") && [
            " · ",
            html(
              "a",
              { href: url, title: url, target: "_blank", rel: "noopener noreferrer" },
              "Open the original ↗",
            ),
          ],
          openers(place),
        ],
        title: titleOf(place),
      },
      chips(keywordsOf(place)),
    ),
    columns(
      stack(
        metadataCard(place),
        !data.sample && suggestionCards(place),
        documentTopics(place),
        hasCommunities && documentCommunity(place),
      ),
      stack(
        literature
          ? [citesCard(place), citedByCard(place)]
          : [linksCard("Links to", documents.links[place]), linksCard("Linked from", incoming()[place])],
        card(
          { title: "On the map", note: "With its links." },
          mapOf(WHOLE_MAP, { colouring: COMMUNITY_COLOURING, marked: place }),
        ),
      ),
    ),
  ];
}

function documentTopics(place) {
  const empty = !documents.lengths[place];
  return card(
    { title: "Topics", note: empty && "It has no counted words, so these are the prior's guess." },
    list(topicShares(place), ([topic, share]) =>
      topicRow(topic, { end: amount(`${share}%`, share / 100) }),
    ),
  );
}

function documentCommunity(place) {
  const groupRow = (level) => {
    const number = nearestCommunity(place, level);
    const size = sizeOf(number, level);
    const detail = levels.length > 1 && capitalised(nounsOf(level)[0]);
    return communityRow(number, { detail, end: size > 0 && amount(counted(size, "document")) }, level);
  };
  return card({ title: "Community", note: standingOf(place) }, range(levels.length).map(groupRow));
}

/** How far to believe the document's community. */
function standingOf(place) {
  if (!documents.standing) {
    return !documents.degrees[place] && "It has no links to place it by, so this is a guess.";
  }
  const { confidence, byText, strays } = documents.standing;
  if (unplaced.has(place)) return "Unplaced: it says too little. This is only the nearest.";
  if (strays.includes(place)) return "A stray: it fits no community, and this is the least unlike.";
  return `Confidence ${confidence[place]}%.${byText[place] ? " Placed by its text alone." : ""}`;
}

const allLinksListed = once(
  () => sum(documents.links.map((own) => own.length)) === data.size.links,
);

function linksCard(title, all) {
  const others = all.filter(filter.passes);
  return card(
    {
      title,
      more: amount(partOf(others.length, all.length)),
      note: !allLinksListed() && "Among the links that this report lists.",
    },
    list(
      descending(others, (place) => documents.degrees[place]),
      (place) => documentRow(place),
      { first: 8 },
    ),
  );
}
