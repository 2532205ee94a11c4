// The results of a search: documents, topics and communities.

const topicTexts = once(() =>
  topics.map(({ name }, topic) => {
    const words = [1, 0.6].flatMap((lambda) => relevantWords(topic, lambda, SHOWN_WORDS));
    return spaced([name, ...words.map(([word]) => word)].join(" "));
  }),
);

function searchView(...parts) {
  const typed = parts.join("/").trim();
  if (!typed) return documentsView();
  const query = queryOf(typed);
  const matches = (text) =>
    query.terms.length > 0 && query.terms.every((term) => term.optional || term.grade(text));
  const { found, near } = findDocuments(query);
  const foundTopics = range(topics.length).filter((topic) => matches(topicTexts()[topic]));
  const foundCommunities = data.levels.map((groups, level) =>
    groups.filter(
      ({ number, name, words }) =>
        hasCommunities && sizeOf(number, level) && matches(spaced([name, ...words].join(" "))),
    ),
  );
  const resultRow = (place) =>
    documentRow(place, null, html("small", null, dotted(matchingDetails(place, query))));
  const details = metadata.length ? ", details" : "";
  const counts = [
    counted(found.length, "document"),
    counted(foundTopics.length, "topic"),
    ...foundCommunities.map(
      ({ length }, level) =>
        (length > 0 || (hasCommunities && level === data.level)) && counted(length, ...nounsOf(level)),
    ),
  ]
    .filter(Boolean)
    .join(", ");
  const groups = [
    foundTopics.length > 0 &&
      card(
        { title: "Topics" },
        list(
          foundTopics,
          (topic) => topicRow(topic, { detail: dotted(likeliestWords(topic, 6)) }),
          { first: 8 },
        ),
      ),
    ...foundCommunities.map(
      (some, level) =>
        some.length > 0 &&
        card(
          { title: capitalised(nounsOf(level)[1]) },
          list(
            some,
            ({ number, words }) => communityRow(number, { detail: dotted(words.slice(0, 6)) }, level),
            { first: 8 },
          ),
        ),
    ),
  ].filter(Boolean);
  return [
    heading({
      eyebrow: "Search",
      title: `“${typed}”`,
      lead: html("span", { role: "status" }, `Found ${counts}.`),
    }),
    columns(
      stack(
        card(
          { title: "Documents", note: `By id, title${details} and key words.` },
          list(found, resultRow, { first: 20, empty: "None. Try fewer or shorter words." }),
        ),
        near.length > 0 &&
          card({ title: "With some of the words" }, list(near, resultRow, { first: 10 })),
      ),
      groups.length > 0 && stack(groups),
    ),
  ];
}
