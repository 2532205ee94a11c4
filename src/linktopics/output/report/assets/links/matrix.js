// The block matrix Ω, as a heat map that the pointer or the arrow keys read.

function matrixView() {
  if (!hasCommunities) return missing("communities");
  const [{ omega }, links] = [data.matrix, matrixLinks()];
  const rates = omega.flatMap((own, from) => own.filter((_, to) => links[from][to] > 0));
  const [low, high] = [-largest(rates.map((rate) => -rate)), largest(rates)];
  const depth = (rate) => (high > low ? Math.log(rate / low) / Math.log(high / low) : 1);
  const readout = html(
    "p",
    { class: "readout", "aria-live": "polite" },
    html(
      "span",
      { class: "muted" },
      "Point at a cell, or select the matrix and use the arrow keys.",
    ),
  );
  const direction = data.fit.directed ? " Links run from the row to the column." : "";
  const typical = data.fit.corrected ? ", if both have the average number of links" : "";
  return [
    heading({
      title: "Block matrix Ω",
      lead:
        "The expected number of links between a document of one community and a document of " +
        `another${typical}. A strong diagonal means that communities keep to themselves.${direction}` +
        (filter.isOn ? " Ω is fitted to all the documents. The filter chooses the links counted." : ""),
    }),
    html(
      "section",
      { class: "card" },
      readout,
      figure((width) => drawMatrix(width, depth, readout), "matrix"),
      rates.length > 0 &&
        legend(
          html("span", null, significant(low), html("span", { class: "ramp" }), significant(high)),
          html("span", null, "The scale is logarithmic. Blank cells have no links."),
        ),
    ),
  ];
}

function drawMatrix(available, depth, readout) {
  const count = tabled.length;
  const [left, top] = [available > 640 ? 250 : 34, 30];
  const cell = clamp(Math.floor((available - left) / count), 8, count > 20 ? 22 : 36);
  const side = cell * count;
  const at = (from, to) => ({ x: left + to * cell, y: top + from * cell });
  const cursor = svg("rect", { class: "cursor", rx: 2 });
  let chosen = [0, 0];
  const choose = (...place) => {
    chosen = place.map((index) => clamp(Math.floor(index), 0, count - 1));
    fill(cursor, { ...at(...chosen), width: cell - 1, height: cell - 1 }, []);
    readout.replaceChildren(...describeCell(...chosen));
  };
  const point = (event) => {
    const frame = grid.firstChild.getBoundingClientRect();
    choose((event.clientY - frame.top) / cell, (event.clientX - frame.left) / cell);
  };
  const grid = svg(
    "g",
    {
      tabindex: 0,
      role: "application",
      "aria-label": "The block matrix. Use the arrow keys.",
      onpointermove: point,
      onpointerdown: point,
      onfocus: () => choose(...chosen),
      onkeydown: (event) => {
        const step = ARROW_STEPS[event.key];
        if (!step) return;
        event.preventDefault();
        choose(chosen[0] + step[0], chosen[1] + step[1]);
      },
    },
    svg("rect", { class: "ground", ...at(0, 0), width: side, height: side }),
    matrixCells(at, cell - 1, depth),
    cursor,
  );
  const labels = tabled.map((number, place) =>
    matrixLabels(number, at(place, place), cell, left, top),
  );
  return svg(
    "svg",
    { "aria-label": "Block matrix", "--cell": `${cell}px`, width: left + side + 2, height: top + side + 2 },
    grid,
    labels,
  );
}

const SHADES = 32;

/** One path for each shade, since ten thousand separate elements are slow to paint. */
function matrixCells(at, size, depth) {
  const shades = range(SHADES + 1).map(() => []);
  data.matrix.omega.forEach((own, from) =>
    own.forEach((rate, to) => {
      if (!matrixLinks()[from][to]) return;
      const { x, y } = at(from, to);
      shades[Math.round(SHADES * depth(rate))].push(`M${x} ${y}h${size}v${size}h${-size}z`);
    }),
  );
  return shades.map((squares, shade) =>
    svg("path", { class: "cell", d: squares.join(""), "--value": `${8 + (92 * shade) / SHADES}%` }),
  );
}

const ARROW_STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function matrixLabels(number, { x, y }, cell, left, top) {
  const middle = y + cell / 2 + Math.min(4, cell / 3);
  const turned = cell < 16 && `rotate(-90 ${x + cell / 2} ${top - 16})`;
  return svg(
    "a",
    { href: communityAddress(number), class: colourOf(number) },
    svg("rect", { class: "family", x: left - 6, y, width: 3, height: cell - 1 }),
    svg("rect", { class: "family", x, y: top - 6, width: cell - 1, height: 3 }),
    svg(
      "text",
      { class: "quiet", x: x + cell / 2, y: top - 12, "text-anchor": "middle", transform: turned },
      number,
    ),
    svg("text", { class: "quiet", x: left - 12, y: middle, "text-anchor": "end" }, number),
    left > 100 &&
      svg(
        "text",
        { x: left - 36, y: middle, "text-anchor": "end" },
        fitted(communities.get(number).name, left - 36),
      ),
  );
}

function describeCell(from, to) {
  const named = (place) => `${tabled[place]} (${communities.get(tabled[place]).name})`;
  const pair = from === to ? `Within ${named(from)}` : `${named(from)} ${ARROW} ${named(to)}`;
  const figures = `Ω = ${significant(data.matrix.omega[from][to])}, ${filter.isOn ? "with" : "from"} ${counted(matrixLinks()[from][to], "link")}`;
  return [html("strong", null, figures), html("br"), pair];
}
