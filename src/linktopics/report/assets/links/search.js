// Search over ids, titles and key words, and over the words of topics and communities.

const documentNames = once(() =>
  documents.ids.map((id, place) => folded(`${id}\n${documents.titles[place]}`)),
);
const foldedWords = once(() => documents.words.map(folded));

const topicTexts = once(() =>
  topics.map(({ name }, topic) => {
    const words = [1, 0.6].flatMap((lambda) => relevantWords(topic, lambda, SHOWN_WORDS));
    return folded([name, ...words.map(([word]) => word)].join("\n"));
  }),
);

/** An exact id or title first, then the other names that match, then matches by key words. */
function findDocuments(query, terms) {
  const wordMatches = terms.map((term) => foldedWords().map((word) => word.startsWith(term)));
  const [exact, named, others] = [[], [], []];
  for (const place of mostLinked()) {
    const name = documentNames()[place];
    const inName = (term) => name.includes(term);
    const anywhere = (term, index) =>
      inName(term) || documents.keywords[place].some((word) => wordMatches[index][word]);
    if (terms.every(inName)) (name.split("\n").includes(query) ? exact : named).push(place);
    else if (terms.every(anywhere)) others.push(place);
  }
  return exact.concat(named, others);
}

function searchView(...parts) {
  const typed = parts.join("/").trim();
  if (!typed) return documentsView();
  const terms = folded(typed).split(/\s+/);
  const matches = (text) => terms.every((term) => text.includes(term));
  const found = findDocuments(folded(typed), terms);
  const foundTopics = range(topics.length).filter((topic) => matches(topicTexts()[topic]));
  const foundCommunities = data.communities.filter(({ name, words }) =>
    matches(folded([name, ...words].join("\n"))),
  );
  const tally = [
    counted(found.length, "document"),
    counted(foundTopics.length, "topic"),
    data.map && counted(foundCommunities.length, "community", "communities"),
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
    foundCommunities.length > 0 &&
      card(
        { title: "Communities" },
        list(
          foundCommunities,
          ({ number, words }) => communityRow(number, { detail: dotted(words.slice(0, 6)) }),
          { first: 8 },
        ),
      ),
  ].filter(Boolean);
  return [
    heading({
      eyebrow: "Search",
      title: `“${typed}”`,
      lead: html("span", { role: "status" }, `Found ${tally}.`),
    }),
    columns(
      card(
        { title: "Documents", note: "By id, title and key words." },
        list(found, (place) => documentRow(place), {
          first: 20,
          empty: "None. Try fewer or shorter words.",
        }),
      ),
      groups.length > 0 && stack(groups),
    ),
  ];
}
