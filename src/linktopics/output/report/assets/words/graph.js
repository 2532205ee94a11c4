// A graph of words. Solid blue lines attract, and dashed orange ones exclude.
//
// A graph has the lists `positive`, `negative` and `forms`, each with its strongest pair first. A
// pair is [first, second, strength, together, expected], without the last two if it has only a
// weight. `naming` is {text(word), href(word)}, for the words' numbers.

/** The pairs of each kind for which `keep(pair, place)` holds. */
function subgraph(graph, keep) {
  return Object.fromEntries(Object.entries(graph).map(([kind, own]) => [kind, own.filter(keep)]));
}

/** The strongest `count` pairs of each sign. */
function drawWordGraph(graph, count, width, naming, chosen) {
  const { positive, negative } = subgraph(graph, (_, place) => place < count);
  const words = [...new Set([...positive, ...negative].flatMap((pair) => pair.slice(0, 2)))];
  if (!words.length) return muted("No words depend on each other here.");
  const nodes = words.map((word) => wordNode(word, naming, word === chosen));
  const edgesOf = (pairs, thickest, look) =>
    pairs.map(([first, second, strength]) => ({
      from: words.indexOf(first),
      to: words.indexOf(second),
      width: 1 + (thickest * strength) / (pairs[0][2] || 1),
      ...look,
    }));
  const edges = [
    ...edgesOf(positive, 3.5, { length: 1, className: "attract" }),
    ...edgesOf(negative, 1.2, { length: 1.8, className: "exclude" }),
  ];
  const area = sum(nodes.map(({ halfWidth }) => (2 * halfWidth + 16) * 38));
  const height = clamp((2.6 * area) / width, Math.min(40 * nodes.length, 320), 1600);
  return network({ nodes, edges, width, height, gap: 16, label: "Words and their pairs" });
}

function wordNode(word, naming, chosen) {
  const text = fitted(naming.text(word), 150);
  const halfWidth = textWidth(text) / 2 + 6;
  return {
    radius: 11,
    halfWidth,
    lines: [],
    href: naming.href(word),
    title: naming.text(word),
    className: chosen ? "chosen" : "",
    shape: [
      svg("rect", {
        class: "pill",
        x: -halfWidth,
        y: -11,
        width: 2 * halfWidth,
        height: 22,
        rx: 11,
      }),
      svg("text", { y: 4 }, text),
    ],
  };
}

function signLegend() {
  const line = (className) =>
    svg(
      "svg",
      { width: 30, height: 8, "aria-hidden": "true" },
      svg("path", { class: `edge ${className}`, d: "M2 4H28", "stroke-width": 2.5 }),
    );
  return legend(
    html("span", null, line("attract"), "Attract: together more often than the other words suggest"),
    html("span", null, line("exclude"), "Exclude: less often, given the other words"),
    html("span", null, "Thicker is stronger, within each kind."),
  );
}

/** The pairs of each kind as lists. With `chosen`, each pair is shown by its other word. */
function pairCards(graph, naming, chosen) {
  const pairCard = (title, note, pairs, colour) => {
    const pairRow = ([first, second, strength, together, expected]) => {
      const shown = [first, second].filter((word) => word !== chosen);
      const weighed = together !== undefined;
      const effect = `×${(together / expected).toFixed(2)}`;
      return row({
        href: naming.href(shown[0]),
        text: shown.map(naming.text).join(" + "),
        detail: weighed && `Together in ${counted(together, "document")}; ${expected} expected`,
        end: amount(weighed ? effect : significant(strength), strength / (pairs[0][2] || 1), colour),
      });
    };
    const order = pairs[0]?.length > 3 ? "The best evidence first." : "By the size of Φ.";
    return card({ title, note: `${note} ${order}` }, list(pairs, pairRow, { first: 12 }));
  };
  return [
    pairCard("Attract", "More often together than the other words suggest.", graph.positive, "c0"),
    pairCard(
      "Exclude",
      "Less often, given the other words: they may still meet more than by chance.",
      graph.negative,
      "c5",
    ),
    graph.forms.length > 0 &&
      pairCard("Forms of one word", "Left out of the graph.", graph.forms, "c0"),
  ];
}

/** For a link model's topic or community, if it has a graph. */
function wordGraphCard(found) {
  const absent = (why) => card({ title: "Word graph" }, muted(why));
  if (!found) return absent("There is none, since only the largest topics and communities get one.");
  const { words, documents: count, graph } = found;
  const pairs = [...graph.positive, ...graph.negative];
  if (pairs.length < 2) {
    const which = pairs.length ? `only “${words[pairs[0][0]]}” and “${words[pairs[0][1]]}”` : "no two";
    const how = graph.negative.length ? "avoid each other" : "go together";
    const sample = counted(count, "document");
    return absent(`There is none: of its leading words, ${which} clearly ${how} in ${sample}.`);
  }
  const naming = { text: (word) => words[word], href: (word) => address("search", words[word]) };
  return card(
    {
      title: "Word graph",
      note: `Which of its leading words go together, in ${whole(count)} of its documents.`,
    },
    figure((width) => drawWordGraph(graph, width < 600 ? 10 : Infinity, width, naming)),
    signLegend(),
  );
}
