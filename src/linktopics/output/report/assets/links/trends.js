// Each topic's and community's share of the documents, year by year.

const TRENDS = {
  rising: ["Rising", "c0"],
  fading: ["Fading", "c5"],
  unclear: ["No clear trend", "plain"],
  untested: ["Too few to tell", "plain"],
  unstable: ["Unstable, so no verdict", "plain"],
};

function trendsView() {
  if (!data.trends) return missing("trends, since its documents are not of two or more years");
  const { undated, unplaced: apart } = data.trends;
  const tiles = (title, all, href, badge) => {
    const top = trendTop(all);
    const trendTile = (one) =>
      html(
        "a",
        { class: "tile trend-tile", href: href(one.number) },
        html("h3", null, badge(one.number), html("bdi", null, one.name)),
        trendFigure(one, top),
        trendVerdict(one),
      );
    // Figures are drawn once they are on the page, which Show more does not tell them.
    const shown = list(all, trendTile, { first: 60, className: "tiles" });
    const section = { class: "trends", onclick: drawFigures };
    return html("section", section, html("h2", null, title), shown);
  };
  const { communities: groups, topics: themes } = data.trends;
  return [
    heading(
      {
        title: "Trends",
        lead:
          "Shares of each year's documents, so a growing collection makes no trend by itself. " +
          "Thin years are pooled, and bands are 95% intervals. Rising and fading allow for the " +
          "length and kind of the records, uneven years and the number of comparisons.",
      },
      apart > 0 && hint(`Left out: ${counted(apart, "unplaced document")}.`),
      undated > 0 && hint(`Left out: ${counted(undated, "document")} without a year.`),
    ),
    stack(
      groups.length > 1 && tiles("Communities", groups, communityAddress, communityBadge),
      tiles("Topics", themes, topicAddress, topicBadge),
    ),
  ];
}

/** For the page of one topic or community. */
function trendCard(kind, number) {
  const one = data.trends?.[kind].find((other) => other.number === number);
  if (!one) return null;
  return card(
    {
      title: "Over the years",
      note: "Its share of each year's documents, with a 95% interval.",
      more: moreLink(address("trends"), "All trends"),
    },
    trendFigure(one, trendTop([one]), 170),
    trendVerdict(one),
  );
}

const trendTop = (all) => Math.min(1.25 * largest(all.flatMap((one) => one.shares[0])) || 1, 100);

function trendVerdict({ trend, change }) {
  const signed = (value) => `${value < 0 ? "−" : "+"}${significant(Math.abs(value))}`;
  const [slope, low, high] = change?.map(signed) ?? [];
  const detail = change && `: ${slope} points a year (${low} to ${high})`;
  return hint(html("strong", null, TRENDS[trend][0]), detail);
}

function trendFigure({ name, trend, shares: [shares, lows, highs] }, top, height = 110) {
  const { periods } = data.trends;
  const [years, sizes] = ["median", "documents"].map((key) => periods.map((one) => one[key]));
  const dates = ({ first, last }) => (first < last ? `${first} to ${last}` : first);
  const [left, bottom, span] = [38, height - 20, years.at(-1) - years[0] || 1];
  const y = (share) => bottom - ((bottom - 6) * Math.min(share, top)) / top;
  const label = (text, place) =>
    svg("text", { class: "quiet", "text-anchor": "end", ...place }, text);
  return figure((width) => {
    const x = (n) => left + ((width - left - 4) * (years[n] - years[0])) / span;
    const points = (values) => values.map((value, n) => [x(n), y(value)]);
    const size = (n) => whole(Math.round((shares[n] * sizes[n]) / 100));
    const told = (n) => svg("title", null, `${dates(periods[n])}: ${size(n)} of ${whole(sizes[n])}`);
    const className = `trend ${TRENDS[trend][1]}`;
    return svg(
      "svg",
      { width, height, class: className, role: "img", "aria-label": `${name} by year` },
      ticks(0, top)
        .filter((level) => level <= top)
        .map((level) => [
          svg("path", { class: "grid-line", d: `M${left} ${y(level)}H${width}` }),
          label(`${level}%`, { x: left - 6, y: y(level) + 4 }),
        ]),
      label(Math.round(years[0]), { x: left, y: height - 4, "text-anchor": "start" }),
      label(Math.round(years.at(-1)), { x: width, y: height - 4 }),
      svg("polygon", { points: [...points(highs), ...points(lows).reverse()] }),
      svg("polyline", { points: points(shares) }),
      points(shares).map(([cx, cy], n) => svg("circle", { cx, cy, r: 2.5 }, told(n))),
    );
  });
}
