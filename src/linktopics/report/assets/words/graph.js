// The graph of a component's words. Solid blue lines attract, and dashed orange ones exclude.

const wordAddress = (component, word) => address("word", component, data.words[word]);

/** The strongest `count` pairs of each sign; `pairs` come strongest first within a sign. */
function strongest(pairs, count) {
  return [1, -1].flatMap((sign) =>
    pairs.filter(([, , weight]) => sign * weight > 0).slice(0, count),
  );
}

function drawWordGraph(component, pairs, width, chosen) {
  if (!pairs.length) return muted("No words depend on each other here.");
  const words = [...new Set(pairs.flatMap(([first, second]) => [first, second]))];
  const nodes = words.map((word) => wordNode(component, word, word === chosen));
  const heaviest = (sign) => largest(pairs.map(([, , weight]) => sign * weight));
  const edges = pairs.map(([first, second, weight]) => ({
    from: words.indexOf(first),
    to: words.indexOf(second),
    width: 1 + (weight > 0 ? (3.5 * weight) / heaviest(1) : (-1.2 * weight) / heaviest(-1)),
    length: weight > 0 ? 1 : 1.8,
    className: weight > 0 ? "attract" : "exclude",
  }));
  const area = sum(nodes.map(({ halfWidth }) => (2 * halfWidth + 16) * 38));
  const height = clamp((2.6 * area) / width, 320, 1600);
  return network({ nodes, edges, width, height, gap: 16, label: "Words and their pairs" });
}

function wordNode(component, word, chosen) {
  const text = fitted(data.words[word], 150);
  const halfWidth = textWidth(text) / 2 + 6;
  return {
    radius: 11,
    halfWidth,
    lines: [],
    href: wordAddress(component, word),
    title: data.words[word],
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
    html("span", null, line("attract"), "Attract: together more often than by chance"),
    html("span", null, line("exclude"), "Exclude: together less often"),
    html("span", null, "Thicker is stronger, within each kind."),
  );
}

/** The pairs of each sign as lists. With `chosen`, each pair is shown by its other word. */
function pairCards(component, pairs, chosen) {
  const pairCard = (title, sign, colour) => {
    const own = pairs.filter(([, , weight]) => sign * weight > 0);
    const pairRow = ([first, second, weight]) => {
      const shown = [first, second].filter((word) => word !== chosen);
      return row({
        href: wordAddress(component, shown[0]),
        text: shown.map((word) => data.words[word]).join(" + "),
        end: amount(significant(weight).replace("-", "−"), weight / own[0][2], colour),
      });
    };
    return card({ title, note: "By their weight in Φ." }, list(own, pairRow, { first: 12 }));
  };
  return [pairCard("Attract", 1, "c0"), pairCard("Exclude", -1, "c5")];
}
