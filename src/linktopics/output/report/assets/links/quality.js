// How far to trust the fit: its convergence, and its held-out results.

const METHODS = {
  ranker: "linktopics",
  model: "Topic model's own score",
  tfidf: "TF-IDF cosine",
  spread_tfidf: "TF-IDF spread over links",
  lsa: "LSA",
  degree: "Degree",
  embeddings: "Sentence embeddings",
  adamic_adar: "Adamic-Adar",
  pagerank: "Personalised PageRank",
};
const PROTOCOLS = {
  documents: "Links of held-out documents",
  links: "Hidden links of known documents",
  time: "Links out of the newest documents",
};
const DIRECTIONS = { out: "what each should link to", in: "what should link to each" };
const METRICS = [
  {
    key: "hits_at_10",
    name: "In the top 10",
    sign: 1,
    format: (value) => (100 * value).toFixed(1),
    unit: "%",
  },
  { key: "mrr", name: "MRR", sign: 1, format: (value) => value.toFixed(3), unit: "" },
  { key: "plr", name: "Mean rank", sign: -1, format: (value) => value.toFixed(0), unit: "" },
];

function convergenceCard() {
  const { trace, rise, verdict, model, seed } = data.fit;
  const change =
    rise !== null &&
    `The shaded last quarter ${rise < 0 ? "fell" : "rose"} by ${Math.abs(rise).toFixed(3)}`;
  const [headline, ...detail] = {
    level: ["It levelled off.", `${change}.`],
    moving: ["It had not levelled off.", `${change}, so more `, command("--sweeps"), " may help."],
    unknown: ["It ran too briefly to tell.", "Fit with more ", command("--sweeps"), "."],
  }[verdict];
  const note = `Log-likelihood a word (${model}, seed ${seed}). It can dip as the priors are learned.`;
  return card(
    { title: "Did the fit converge?", note },
    html("p", null, html("strong", null, headline), " ", detail),
    trace.length > 1 && figure(drawTrace),
  );
}

function drawTrace(width) {
  const { trace } = data.fit;
  const [height, left, bottom] = [190, 42, 166];
  const values = trace.map(([, value]) => value);
  const levels = ticks(Math.min(...values), Math.max(...values));
  const last = trace.at(-1)[0];
  const x = (sweep) => left + ((width - left) * sweep) / last;
  const y = (value) => bottom - ((bottom - 8) * (value - levels[0])) / (levels.at(-1) - levels[0]);
  const label = (text, place) =>
    svg("text", { class: "quiet", "text-anchor": "end", ...place }, text);
  return svg(
    "svg",
    { width, height, role: "img", "aria-label": "Log-likelihood by sweep" },
    svg("rect", {
      class: "late",
      x: x(0.75 * last),
      y: 8,
      width: (width - left) / 4,
      height: bottom - 8,
    }),
    levels.map((level) => [
      svg("path", { class: "grid-line", d: `M${left} ${y(level)}H${width}` }),
      label(String(level).replace("-", "−"), { x: left - 8, y: y(level) + 4 }),
    ]),
    label("0", { x: left, y: height - 6, "text-anchor": "start" }),
    label(`sweep ${whole(last)}`, { x: width, y: height - 6 }),
    svg("polyline", {
      class: "trace",
      points: trace.map(([sweep, value]) => [x(sweep), y(value)]),
    }),
  );
}

/** A few round numbers that span the range. */
function ticks(low, high) {
  const rough = Math.max(high - low, 0.01) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return range(count).map((index) => Number(((first + index) * step).toPrecision(6)));
}

function heldOutCard() {
  const title = "Does it find real links?";
  if (!data.evaluation) {
    return card(
      { title, note: "Held-out quality was not measured for this model." },
      html(
        "p",
        null,
        "To measure it, hide some of the links and see how high the suggestions rank them, " +
          "beside plain text similarity. Run this, and then write the report again:",
      ),
      html("p", null, command("linktopics evaluate --store MODEL")),
    );
  }
  const note = "How each method ranked links that it had not seen, ± a standard error.";
  return card({ title, note }, data.evaluation.protocols.map(protocolTables));
}

/** Each direction, where links have one, and then both together. */
function protocolTables(measured) {
  const { protocol, directions } = measured;
  const name = PROTOCOLS[protocol] ?? protocol;
  return [
    directions.map((one) => methodsTable(`${name}: ${DIRECTIONS[one.direction]}`, one)),
    methodsTable(directions.length ? `${name}: either way` : name, measured),
  ];
}

function methodsTable(caption, { folds, ranked_links: ranked, methods }) {
  const cell = (method, { key, sign, format, unit }) => {
    const { mean, standard_error: error } = method[key];
    const best = methods.every((other) => sign * other[key].mean <= sign * mean);
    return html(
      "td",
      { class: best && "best" },
      format(mean) + unit,
      error !== null && html("small", null, ` ±${format(error)}`),
    );
  };
  return html(
    "table",
    null,
    html("caption", null, caption),
    html(
      "thead",
      null,
      html(
        "tr",
        null,
        html("th", null, `${counted(ranked, "link")}, ${counted(folds, "fold")}`),
        METRICS.map(({ name }) => html("th", { scope: "col" }, name)),
      ),
    ),
    html(
      "tbody",
      null,
      methods.map((method) =>
        html(
          "tr",
          null,
          html("th", { scope: "row" }, METHODS[method.method] ?? method.method),
          METRICS.map((metric) => cell(method, metric)),
        ),
      ),
    ),
  );
}
