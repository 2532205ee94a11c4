// All the topics, and one topic.

const SHOWN_WORDS = 20;
const BACKGROUND = "Words that most documents use a little of, whatever their subject.";

/** The largest first, without those that the filter leaves nothing of. */
const topicsInView = (some) =>
  descending(some, (topic) => topicSizes()[topic].share).filter(
    (topic) => !filter.isOn || topicSizes()[topic].share > 0,
  );

function topicsView() {
  const sizes = topicSizes();
  const most = largest(sizes.map(({ share }) => share));
  const background = range(topics.length).filter((topic) => topics[topic].background);
  const topicTile = (topic) =>
    tile({
      href: topicAddress(topic),
      badge: topicBadge(topic),
      name: topics[topic].name,
      words: likeliestWords(topic, 10),
      end: amount(sizes[topic].percent, sizes[topic].share / (most || 1)),
    });
  return [
    heading({
      title: "Topics",
      lead:
        "A topic is a group of words that occur together, and every document mixes a few. " +
        "The bars are shares of all the words.",
    }),
    stack(
      list(filter.isOn ? topicsInView(subjects) : subjects, topicTile, { first: 120, className: "tiles" }),
      background.length > 0 &&
        card(
          { title: "Background", note: BACKGROUND },
          list(background, topicTile, { className: "tiles" }),
        ),
    ),
  ];
}

function topicView(text, relevance) {
  const topic = numberIn(text);
  if (!topics[topic]) return missing(`topic ${text}`);
  lastRelevance = parseFloat(relevance) >= 0 ? Math.min(parseFloat(relevance), 1) : USUAL_RELEVANCE;
  return withIndex(
    "Topics",
    range(topics.length),
    topic,
    topicRow,
    heading({
      eyebrow: `Topic ${topic} · ${topicSizes()[topic].percent} of all the words`,
      title: topics[topic].name,
      lead: topics[topic].background && `A background topic. ${BACKGROUND}`,
    }),
    stack(
      columns(topicWords(topic), topicDocuments(topic)),
      trendCard("topics", topic),
      wordGraphCard(topics[topic].wordGraph),
      hasCommunities && topicCommunities(topic),
      card({ title: "On the map" }, mapOf(WHOLE_MAP, { colouring: topicColouring(topic) })),
    ),
  );
}

function topicWords(topic) {
  const bars = html("ol", { class: "word-bars" });
  const showWords = (lambda, moved) => {
    const words = relevantWords(topic, lambda, SHOWN_WORDS).map(([word, chance, total]) => {
      const own = Math.min(chance * topics[topic].share, total);
      const title = `${percent(chance)} of this topic, which has ${percent(own / total)} of its uses`;
      return { word, total, own, title, href: address("search", word) };
    });
    bars.replaceChildren(...wordBars(words));
    lastRelevance = lambda;
    if (moved) {
      rewrite(topicAddress(topic));
      document.querySelectorAll(".index a").forEach((a, other) => (a.href = topicAddress(other)));
    }
    return `λ = ${lambda.toFixed(2)}`;
  };
  const ends = ["Peculiar to this topic", "Frequent in it"];
  return card(
    { title: "Words" },
    slider(
      { label: "Relevance", ends, min: 0, max: 1, step: 0.05, value: lastRelevance },
      showWords,
    ),
    bars,
    legend(
      html("span", null, html("span", { class: "swatch c0" }), "Uses in this topic"),
      html("span", null, html("span", { class: "swatch" }), "In other topics"),
    ),
  );
}

const shareIn = (topic, place) => topicShares(place).find(([own]) => own === topic)?.[1] ?? 0;

function topicDocuments(topic) {
  const passing = () => filter.places().map((place) => [place, shareIn(topic, place)]);
  const top = filter.isOn
    ? descending(passing().filter(([, share]) => share), ([, share]) => share).slice(0, 10)
    : topics[topic].documents;
  return card(
    { title: "Top documents", note: "By how much of each is in this topic." },
    list(top, ([place, share]) =>
      documentRow(place, { end: amount(`${share}%`) }),
    ),
  );
}

function topicCommunities(topic) {
  const shares = communitiesInView().flatMap((one) =>
    topicsOf(one)
      .filter(([other]) => other === topic)
      .map(([, share]) => [one.number, share]),
  );
  return card(
    {
      title: "Share of each community",
      note: "How much of each community's text is in this topic.",
    },
    shareList(
      descending(shares, ([, share]) => share),
      communityRow,
      { first: 8, empty: "Less than 1% of every community." },
      colourOf,
    ),
  );
}
