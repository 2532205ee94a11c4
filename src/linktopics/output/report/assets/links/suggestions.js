// Suggested links, with their reasons: one document's, and the best of all.

const ADDRESS_OF = {
  document: documentAddress,
  topic: topicAddress,
  community: (number) => communities.has(number) && communityAddress(number),
};

function reasonPart(part) {
  if (typeof part === "string") return part;
  const [kind, number, label] = data.references[part];
  const byline = kind === "document" && bylineOf(number) && shortTitle(number);
  const link = { href: ADDRESS_OF[kind](number), dir: "auto", title: byline && titleOf(number) };
  return html("a", link, byline || label);
}

const reasonLines = (reasons, source, target) =>
  html(
    "ul",
    { class: "reasons" },
    reasons.map((parts) => html("li", null, parts.map(reasonPart))),
    placeLine(source, target),
  );
const STRENGTH = "the share of the collection's own links that scored lower when they were hidden";

/** Only a trained ranker's suggestions have a strength. */
function scoreOf(score, strength) {
  const title = strength === null ? "Score: higher is likelier" : `Strength: ${STRENGTH}`;
  return amount(html("span", { title }, (strength ?? score).toFixed(2).replace("-", "−")));
}

const rankingNote = Object.values(data.suggestions).some((own) => own[0]?.[3] != null)
  ? ` The number is a link's strength: ${STRENGTH}.`
  : data.fit.fallback
    ? ` Note that ${data.fit.fallback}`
    : "";

/** In place of suggestions that the report was made without. */
const unranked = (whose, flag) =>
  html(
    "p",
    { class: "muted lacking" },
    `This report has none${whose}. To get them, run `,
    command(`linktopics suggest MODEL ${flag}`),
    ".",
  );

function suggestionCards(place) {
  const own = data.suggestions[place];
  const title = "Suggested links";
  if (!own) {
    const none = unranked(" for this document", "--id ID");
    return [card({ title }, none), outsideSuggestionsCard(place)];
  }
  const suggestion = ([target, score, reasons, strength]) => [
    documentRow(target, { end: scoreOf(score, strength) }),
    reasonLines(reasons, place, target),
  ];
  const cardOf = (name, note, some) => {
    const shown = some.filter(([target]) => filter.passes(target));
    const hidden = some.length - shown.length;
    return card(
      { title: name, note: `${note}${hidden ? ` The filter hides ${whole(hidden)}.` : ""}` },
      list(shown, suggestion, { first: 5, className: "ruled", empty: "None among its best matches." }),
    );
  };
  const order = `the likeliest first, with the reasons.${rankingNote}`;
  if (!data.fit.citations) return cardOf(title, `Links that it lacks, ${order}`, own);
  const isLater = ([target]) => yearOf(target) > yearOf(place);
  const [earlier, later] = [own.filter((one) => !isLater(one)), own.filter(isLater)];
  return [
    cardOf("Should cite", `Papers that it does not cite and that are no later, ${order}`, earlier),
    outsideSuggestionsCard(place),
    later.length > 0 && cardOf("Later papers that could cite it", "The likeliest first.", later),
  ];
}

/** Those of the documents' own suggestions that `suggest --all` would list, in its order. */
const bestSuggestions = once(() =>
  data.missing.map(([source, target]) => {
    const [, score, reasons, strength] = data.suggestions[source].find(([to]) => to === target);
    return { source, target, score, reasons, strength };
  }),
);

function suggestionsView() {
  const asked = Object.keys(data.suggestions).length;
  if (!asked) return [heading({ title: "Missing links" }), unranked("", "--all")];
  const whose = asked < data.size.documents ? counted(asked, "document") : "each document";
  const shown = bestSuggestions().filter((one) => filter.passes(one.source) && filter.passes(one.target));
  const pair = ({ source, target, score, reasons, strength }) =>
    html(
      "div",
      { class: "pair" },
      documentRow(source, { end: null }),
      html("span", { class: "muted" }, data.fit.citations ? "should cite" : ARROW),
      documentRow(target, { end: null }),
      html(
        "div",
        { class: "row" },
        html("span", { class: "text" }, reasonLines(reasons, source, target)),
        scoreOf(score, strength),
      ),
    );
  return [
    heading({
      title: "Missing links",
      lead:
        `Pairs that look as if they should be linked, and are not: the best few for ${whose}, ` +
        `the likeliest first${filter.isOn ? ", where both pass the filter" : ""}.${rankingNote}`,
    }),
    html(
      "section",
      { class: "card" },
      list(shown, pair, { first: 25, className: "ruled" }),
    ),
  ];
}
