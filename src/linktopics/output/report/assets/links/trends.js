// Each topic's and community's share of the documents, year by year.

const TRENDS = {
  rising: ["Rising", "c0"],
  fading: ["Fading", "c5"],
  unclear: ["No clear trend", "plain"],
  untested: ["Too few to tell", "plain"],
  unstable: ["Unstable, so no verdict", "plain"],
};

const Z = 1.96; // The normal quantile of a 95% interval.

/** Wilson's interval, as [share, low, high] in per cent. */
function withInterval(count, size) {
  const [share, shrinkage] = [Math.min(count / size, 1), Z ** 2 / size];
  const margin = Math.sqrt(shrinkage * share * (1 - share) + shrinkage ** 2 / 4);
  const end = (sign) => (share + shrinkage / 2 + sign * margin) / (1 + shrinkage);
  return [share, end(-1), end(1)].map((value) => 100 * value);
}

/** `data.trends`, with the shares of the documents that pass. The verdicts stay those of all. */
const trendsInView = perFilter(() => {
  if (!filter.isOn || !data.trends) return data.trends;
  const withYears = filter.places().filter((place) => Number.isFinite(yearOf(place)));
  const dated = withYears.filter((place) => !unplaced.has(place));
  const years = new Map(dated.map((place) => [place, yearOf(place)]));
  const periods = data.trends.periods.flatMap(({ first, last }) => {
    const members = dated.filter((place) => years.get(place) >= first && years.get(place) <= last);
    if (!members.length) return [];
    const own = members.map((place) => years.get(place)).sort((a, b) => a - b);
    const sizes = { communities: new Map(tally(members.map((place) => communityOf(place)))), topics: new Map() };
    for (const place of members) {
      const shares = allTopicShares(place).filter(([topic]) => !topics[topic].background);
      const total = sum(shares.map(([, share]) => share)) || 1;
      for (const [n, share] of shares) sizes.topics.set(n, (sizes.topics.get(n) ?? 0) + share / total);
    }
    const median = own[own.length >> 1];
    return { first: own[0], last: own.at(-1), median, documents: own.length, sizes };
  });
  const series = (kind) =>
    data.trends[kind].flatMap((one) => {
      const points = periods.map((p) => withInterval(p.sizes[kind].get(one.number) ?? 0, p.documents));
      const shares = range(3).map((part) => points.map((point) => point[part]));
      return shares[0].some(Boolean) ? { ...one, shares } : [];
    });
  return {
    periods,
    undated: filter.places().length - withYears.length,
    unplaced: withYears.length - dated.length,
    communities: series("communities"),
    topics: series("topics"),
  };
});

function trendsView() {
  if (!data.trends) return missing("trends, since its documents are not of two or more years");
  const { undated, unplaced: apart } = trendsInView();
  const tiles = (title, all, href, badge) => {
    const top = trendTop(all);
    const trendTile = (one) =>
      html(
        "a",
        { class: "tile trend-tile", href: href(one.number) },
        html("h4", null, badge(one.number), html("bdi", null, one.name)),
        trendFigure(one, top),
        trendVerdict(one),
      );
    const having = (...verdicts) => all.filter(({ trend }) => verdicts.includes(trend));
    const group = (name, some, first) =>
      html("div", null, html("h3", null, name), list(some, trendTile, { first, className: "tiles" }));
    const rest = having("unclear", "untested", "unstable");
    return html(
      "section",
      // Figures are drawn once they are on the page, which Show more does not tell them.
      { class: "trends", "aria-label": title, onclick: drawFigures },
      html("h2", null, title),
      rest.length < all.length
        ? columns(group("Rising", having("rising"), 6), group("Fading", having("fading").reverse(), 6))
        : muted("None is clearly rising or fading."),
      rest.length > 0 && group("Unclear", rest, 30),
    );
  };
  const { communities: groups, topics: themes } = trendsInView();
  return [
    heading(
      {
        title: "Trends",
        lead:
          "Shares of each year's documents, so a growing collection makes no trend by itself. " +
          "Thin years are pooled, and bands are 95% intervals. Rising and fading allow for the " +
          "length and kind of the records, uneven years and the number of comparisons.",
      },
      filter.isOn && hint("The charts follow the filter. The verdicts were tested on all documents."),
      apart > 0 && hint(`Left out: ${counted(apart, "unplaced document")}.`),
      undated > 0 && hint(`Left out: ${counted(undated, "document")} without a year.`),
    ),
    stack(
      data.trends.communities.length > 1 && tiles("Communities", groups, communityAddress, communityBadge),
      tiles("Topics", themes, topicAddress, topicBadge),
    ),
  ];
}

/** For the page of one topic or community. */
function trendCard(kind, number) {
  const one = trendsInView()?.[kind].find((other) => other.number === number);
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
  return hint(filter.isOn && "Unfiltered: ", html("strong", null, TRENDS[trend][0]), detail);
}

/** Round years from `first` to `last`, and about `most` at most. */
function yearTicks(first, last, most) {
  const step = [1, 2, 5, 10, 20, 50, 100, 500].find((size) => (last - first) / size <= most) ?? 1000;
  const start = Math.ceil(first / step);
  const years = range(Math.floor(last / step) - start + 1).map((n) => (start + n) * step);
  return years.length > 1 ? years : [...new Set([first, last].map(Math.round))];
}

function trendFigure({ name, trend, shares: [shares, lows, highs] }, top, height = 110) {
  const { periods } = trendsInView();
  const [years, sizes] = ["median", "documents"].map((key) => periods.map((one) => one[key]));
  const dates = ({ first, last }) => (first < last ? `${first} to ${last}` : first);
  const [left, bottom, span] = [38, height - 20, years.at(-1) - years[0] || 1];
  const y = (share) => bottom - ((bottom - 6) * Math.min(share, top)) / top;
  const label = (text, place) =>
    svg("text", { class: "quiet", "text-anchor": "end", ...place }, text);
  return figure((width) => {
    const xOf = (year) => left + ((width - left - 16) * (year - years[0])) / span;
    const x = (n) => xOf(years[n]);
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
      yearTicks(years[0], years.at(-1), (width - left) / 56).map((year) => [
        svg("path", { class: "grid-line", d: `M${xOf(year)} 6V${bottom + 4}` }),
        label(year, { x: xOf(year), y: height - 2, "text-anchor": "middle" }),
      ]),
      svg("polygon", { points: [...points(highs), ...points(lows).reverse()] }),
      svg("polyline", { points: points(shares) }),
      points(shares).map(([cx, cy], n) => svg("circle", { cx, cy, r: 2.5 }, told(n))),
    );
  });
}
