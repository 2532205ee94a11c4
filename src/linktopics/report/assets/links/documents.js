// All the documents, one document, and the best missing links.

function documentsView() {
  const count = documents.ids.length;
  const part = count < data.size.documents ? ` of ${whole(data.size.documents)}` : "";
  const withWords = (place) =>
    documentRow(place, { detail: dotted(shownId(place), keywordsOf(place).slice(0, 6)) });
  return [
    heading({
      title: "Documents",
      lead: `${whole(count)}${part}, the most linked first. Press / to search.`,
    }),
    html("section", { class: "card" }, list(mostLinked(), withWords, { className: "ruled" })),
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
        ],
        title: titleOf(place),
      },
      chips(keywordsOf(place)),
    ),
    columns(
      stack(suggestionsCard(place), documentTopics(place), data.map && documentCommunity(place)),
      stack(
        linksCard("Links to", documents.links[place]),
        linksCard("Linked from", incoming()[place]),
      ),
    ),
  ];
}

function documentTopics(place) {
  const flat = documents.topics[place];
  const shares = range(flat.length / 2).map((index) => flat.slice(2 * index, 2 * index + 2));
  const empty = !documents.lengths[place];
  return card(
    { title: "Topics", note: empty && "It has no counted words, so these are the prior's guess." },
    list(shares, ([topic, share]) => topicRow(topic, { end: amount(`${share}%`, share / 100) })),
  );
}

function documentCommunity(place) {
  const number = documents.communities[place];
  const size = communities.get(number)?.size;
  const note = !documents.degrees[place] && "It has no links to place it by, so this is a guess.";
  return card(
    { title: "Community", note },
    communityRow(number, { end: size && amount(counted(size, "document")) }),
  );
}

const allLinksListed = once(
  () => sum(documents.links.map((own) => own.length)) === data.size.links,
);

function linksCard(title, others) {
  return card(
    {
      title,
      more: amount(whole(others.length)),
      note: !allLinksListed() && "Among the links that this report lists.",
    },
    list(
      descending(others, (place) => documents.degrees[place]),
      (place) => documentRow(place),
      { first: 8 },
    ),
  );
}

const reasonLines = (reasons) =>
  reasons.map((reason) => html("small", { class: "reason" }, reason));
const scoreOf = (score) =>
  amount(html("span", { title: "Score: higher is likelier" }, score.toFixed(2).replace("-", "−")));
const rankingNote = data.fit.fallback ? ` Note that ${data.fit.fallback}` : "";

function suggestionsCard(place) {
  const own = data.suggestions[place];
  const title = "Suggested links";
  if (!own) {
    return card(
      { title },
      muted(
        "This report has none for this document. To get them, run ",
        command("linktopics suggest MODEL --id ID"),
        ".",
      ),
    );
  }
  const suggestion = ([target, score, reasons]) =>
    documentRow(target, { end: scoreOf(score) }, reasonLines(reasons));
  return card(
    { title, note: `Links that it lacks, the likeliest first, with the reasons.${rankingNote}` },
    list(own, suggestion, { className: "ruled" }),
  );
}

/** The documents' own suggestions, pooled. Without a direction a pair is listed once. */
const bestSuggestions = once(() => {
  const all = Object.entries(data.suggestions).flatMap(([source, own]) =>
    own.map(([target, score, reasons]) => ({ source: Number(source), target, score, reasons })),
  );
  const seen = new Set();
  return descending(all, ({ score }) => score).filter(({ source, target }) => {
    const key = String(data.fit.directed || source < target ? [source, target] : [target, source]);
    return !seen.has(key) && seen.add(key);
  });
});

function suggestionsView() {
  const asked = Object.keys(data.suggestions).length;
  const whose = asked < data.size.documents ? counted(asked, "document") : "each document";
  const pair = ({ source, target, score, reasons }) =>
    html(
      "div",
      { class: "pair" },
      documentRow(source, { end: null }),
      html("span", { class: "muted" }, ARROW),
      documentRow(target, { end: null }),
      html(
        "div",
        { class: "row" },
        html("span", { class: "text" }, reasonLines(reasons)),
        scoreOf(score),
      ),
    );
  return [
    heading({
      title: "Missing links",
      lead:
        `Pairs that look as if they should be linked, and are not: the best few for ${whose}, ` +
        `the likeliest first.${rankingNote}`,
    }),
    html(
      "section",
      { class: "card" },
      list(bestSuggestions(), pair, { first: 25, className: "ruled" }),
    ),
  ];
}
