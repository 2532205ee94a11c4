// The views of a word model.

const { components, kind } = data;
const KIND = kind[0].toUpperCase() + kind.slice(1);
const wordAddress = (component, word) => address("word", component, data.words[word]);
const namingIn = (component) => ({
  text: (word) => data.words[word],
  href: (word) => wordAddress(component, word),
});
const componentAt = (text) => (/^\d+$/.test(text ?? "") ? components[Number(text)] : undefined);
const componentBadge = (number) => html("span", { class: "badge" }, number);
const pairsFor = (width) => (width < 600 ? 12 : 30);

function wordOverview() {
  const figures = [
    [data.words.length, "words"],
    [sum(components.map(({ positive }) => positive)), "pairs attract"],
    [sum(components.map(({ negative }) => negative)), "pairs exclude"],
    [components.length, components.length === 1 ? kind : `${kind}s`],
  ];
  const componentCard = ({ name, share, graph }, number) =>
    card(
      {
        title: `${KIND} ${number}: ${name}`,
        note: `${percent(share)} of all the words.`,
        more: moreLink(address("component", number), "Open"),
      },
      figure((width) => drawWordGraph(graph, pairsFor(width) / 2, width, namingIn(number))),
      signLegend(),
    );
  return [
    hero(
      `Which words occur together, and which avoid each other, in ${counted(data.tokens, "word")} of text.`,
      figures,
    ),
    stack(components.map(componentCard), validationCard(), leftOutCard()),
  ];
}

function validationCard() {
  if (!data.validation) return null;
  const { documents, perplexity, dirichlet_multinomial: rival } = data.validation;
  const bound = data.probabilities === "true" ? "" : ` (a ${data.probabilities})`;
  // With thousands of counts a row every perplexity is near 1, and models differ in late digits.
  const shown = (value) => amount(value.toPrecision(value < 2 ? 6 : 4));
  return card(
    {
      title: "How well it predicts",
      note: `The perplexity of ${counted(documents, "validation document")}. Lower is better.`,
    },
    row({ text: `This model${bound}`, end: shown(perplexity) }),
    row({ text: "Dirichlet-multinomial: repeats, and no pairs", end: shown(rival) }),
  );
}

/** A view, under a warning if any component has collapsed. */
function flagged(view) {
  const sentence = ({ collapsed }, number) =>
    collapsed > 0 &&
    html(
      "p",
      null,
      `${components.length > 1 ? `${KIND} ${number}` : "This fit"} has collapsed: at some lengths, ` +
        `${percent(collapsed)} of its probability lies on documents unlike any that it was fitted on.`,
    );
  const warning = () =>
    components.some(({ collapsed }) => collapsed) &&
    html("section", { class: "card collapsed", role: "note" }, components.map(sentence));
  return { show: (...parts) => [warning(), view(...parts)] };
}

function componentView(text, shown) {
  const component = componentAt(text);
  if (!component) return missing(`${kind} ${text}`);
  const number = Number(text);
  let count;
  const graph = figure((width) => drawWordGraph(component.graph, count, width, namingIn(number)));
  const control = slider(
    {
      label: "Pairs of each kind",
      min: 5,
      max: 80,
      step: 1,
      value: parseInt(shown) || pairsFor(innerWidth),
    },
    (value, moved) => {
      [count, graph.drawnWidth] = [value, null];
      if (moved) {
        drawFigures();
        rewrite(address("component", number, value));
      }
      return value;
    },
  );
  const bars = component.top.map(([word, uses]) => ({
    word: data.words[word],
    total: uses,
    own: uses,
    title: counted(uses, "use"),
    href: wordAddress(number, word),
  }));
  return [
    heading({
      eyebrow: `${KIND} ${number} · ${percent(component.share)} of all the words`,
      title: component.name,
    }),
    stack(
      card(
        { title: "Word graph", note: "Select a word to see its own pairs." },
        control,
        graph,
        signLegend(),
      ),
      columns(pairCards(component.graph, namingIn(number))),
      card({ title: "Commonest words" }, html("ol", { class: "word-bars" }, wordBars(bars))),
    ),
  ];
}

function wordView(text, ...parts) {
  const [component, word] = [componentAt(text), data.words.indexOf(parts.join("/"))];
  if (!component || word < 0) return missing(`word “${parts.join("/")}”`);
  const number = Number(text);
  const graph = subgraph(component.graph, ([first, second]) => first === word || second === word);
  return [
    heading({
      eyebrow: html(
        "a",
        { href: address("component", number) },
        `${KIND} ${number}: ${component.name}`,
      ),
      title: data.words[word],
      lead: `${counted(component.uses[word], "use")} in this ${kind}.`,
    }),
    stack(
      card(
        { title: "Its strongest pairs" },
        figure((width) => drawWordGraph(graph, width < 600 ? 6 : 12, width, namingIn(number), word)),
        signLegend(),
      ),
      columns(pairCards(graph, namingIn(number), word)),
    ),
  ];
}

/** The components that use a word, the one that uses it most first. */
function homesOf(word) {
  const uses = (number) => components[number].uses[word];
  return descending(range(components.length), uses).filter((one, place) => !place || uses(one));
}

function wordSearch(...parts) {
  const typed = parts.join("/").trim();
  const wanted = folded(typed);
  const matching = range(data.words.length).filter((word) =>
    folded(data.words[word]).includes(wanted),
  );
  const found = descending(matching, (word) => Number(folded(data.words[word]) === wanted));
  const places = found.flatMap((word) => homesOf(word).map((number) => [word, number]));
  const wordRow = ([word, number]) =>
    row({
      href: wordAddress(number, word),
      badge: componentBadge(number),
      text: data.words[word],
      detail: `${counted(components[number].uses[word], "use")} in ${components[number].name}`,
    });
  return [
    heading({
      eyebrow: "Search",
      title: typed ? `“${typed}”` : "Words",
      lead: `Found ${counted(found.length, "word")}.`,
    }),
    html("section", { class: "card" }, list(places, wordRow, { first: 30 })),
  ];
}

start(
  {
    "": flagged(wordOverview),
    component: flagged(componentView),
    word: flagged(wordView),
    search: flagged(wordSearch),
  },
  { "": "Overview", search: "Words" },
);
