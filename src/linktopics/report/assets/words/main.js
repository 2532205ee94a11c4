// The views of a word model.

const { components, kind } = data;
const KIND = kind[0].toUpperCase() + kind.slice(1);
const COLLAPSED = 0.1;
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
  const componentCard = ({ name, share, pairs }, number) =>
    card(
      {
        title: `${KIND} ${number}: ${name}`,
        note: `${percent(share)} of all the words.`,
        more: moreLink(address("component", number), "Open"),
      },
      figure((width) => drawWordGraph(number, strongest(pairs, pairsFor(width) / 2), width)),
      signLegend(),
    );
  return [
    hero(
      `Which words occur together, and which avoid each other, in ${counted(data.tokens, "word")} of text.`,
      figures,
    ),
    stack(components.map(componentCard), leftOutCard()),
  ];
}

function componentView(text, shown) {
  const component = componentAt(text);
  if (!component) return missing(`${kind} ${text}`);
  const number = Number(text);
  let count;
  const graph = figure((width) => drawWordGraph(number, strongest(component.pairs, count), width));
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
      lead:
        component.collapsed > COLLAPSED &&
        `This fit has collapsed: at some lengths, ${percent(component.collapsed)} of its probability ` +
          "lies on documents unlike any that it was fitted on.",
    }),
    stack(
      card(
        { title: "Word graph", note: "Select a word to see its own pairs." },
        control,
        graph,
        signLegend(),
      ),
      columns(pairCards(number, component.pairs)),
      card({ title: "Commonest words" }, html("ol", { class: "word-bars" }, wordBars(bars))),
    ),
  ];
}

function wordView(text, ...parts) {
  const [component, word] = [componentAt(text), data.words.indexOf(parts.join("/"))];
  if (!component || word < 0) return missing(`word “${parts.join("/")}”`);
  const number = Number(text);
  const pairs = component.pairs.filter(([first, second]) => first === word || second === word);
  return [
    heading({
      eyebrow: html(
        "a",
        { href: address("component", number) },
        `${KIND} ${number}: ${component.name}`,
      ),
      title: data.words[word],
    }),
    stack(
      card(
        { title: "Its strongest pairs" },
        figure((width) =>
          drawWordGraph(number, strongest(pairs, width < 600 ? 6 : 12), width, word),
        ),
        signLegend(),
      ),
      columns(pairCards(number, pairs, word)),
    ),
  ];
}

function wordSearch(...parts) {
  const typed = parts.join("/").trim();
  const wanted = folded(typed);
  const matching = range(data.words.length).filter((word) =>
    folded(data.words[word]).includes(wanted),
  );
  const found = descending(matching, (word) => Number(folded(data.words[word]) === wanted));
  const places = found.flatMap((word) => components.map((_, number) => [word, number]));
  const wordRow = ([word, number]) =>
    row({
      href: wordAddress(number, word),
      badge: componentBadge(number),
      text: data.words[word],
      detail: `in ${components[number].name}`,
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
    "": { show: wordOverview },
    component: { show: componentView },
    word: { show: wordView },
    search: { show: wordSearch },
  },
  { "": "Overview", search: "Words" },
);
