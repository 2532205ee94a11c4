// The first view.

const MAIN_ROWS = 8;

function overview() {
  const size = sizeInView();
  const figures = [
    [size.documents, "document", "documents"],
    [size.links, "link", "links"],
    [topics.length, "topic", "topics"],
    hasCommunities && [size.communities, "community", "communities"],
  ]
    .filter(Boolean)
    .map(([count, one, many]) => [count, count === 1 ? one : many]);
  const different = filter.isOn ? "" : `, ${whole(size.words)} of them different`;
  const lead = `From ${counted(size.tokens, "counted word")}${different}.`;
  const allCited = moreLink(address("cited"), "All");
  return [
    hero(lead, figures),
    stack(
      mapCard(WHOLE_MAP),
      columns(mainTopics(), hasCommunities && mainCommunities()),
      mostCitedCard(filter.places(), "By their citations from these documents.", allCited),
      columns(convergenceCard(), heldOutCard()),
      leftOutCard(),
    ),
  ];
}

function mainTopics() {
  const sizes = topicSizes();
  const main = topicsInView(subjects).slice(0, MAIN_ROWS);
  return card(
    {
      title: "Main topics",
      note: `By their share of all the words${subjects.length < topics.length ? ", background aside" : ""}.`,
      more: moreLink(address("topics"), `All ${whole(topics.length)}`),
    },
    list(main, (topic) =>
      topicRow(topic, {
        detail: dotted(likeliestWords(topic, 5)),
        end: amount(sizes[topic].percent, sizes[topic].share / sizes[main[0]].share),
      }),
    ),
  );
}

/** How the communities' figures add up to the collection's. */
function linkTally() {
  const { links, pairs, inside } = sizeInView();
  const total =
    pairs < links
      ? `A link and the link back count as one, so the ${whole(links)} links make ${whole(pairs)}`
      : `${counted(links, "link")} in all`;
  return (
    `${total}: ${whole(inside)} inside a community, ` +
    `and ${whole(pairs - inside)} between two${unplaced.size ? " or with an unplaced document" : ""}, ` +
    "which both count as outside."
  );
}

function mainCommunities() {
  const main = descending(communitiesInView(), ({ size }) => size).slice(0, MAIN_ROWS);
  return card(
    {
      title: "Main communities",
      note: `By their number of documents. ${data.sample ? "" : linkTally()}`,
      more: moreLink(address("communities"), `All ${whole(communitiesInView().length)}`),
    },
    list(main, ({ number, size, inside, outside }) =>
      communityRow(number, {
        detail: `${counted(inside, "link")} inside, ${whole(outside)} outside`,
        end: amount(whole(size), size / main[0].size, colourOf(number)),
      }),
    ),
  );
}
