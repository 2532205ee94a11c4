// The map of communities, and the graph of the documents in one.

const MOST_DOTS = 4000;
const MOST_DRAWN_DOCUMENTS = 120;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

const crowded = mapped.length > 50;
const documentsPerDot = Math.ceil(sum(mapped.map((n) => communities.get(n).size)) / MOST_DOTS);

/** The links between two places of the map, whichever way they run. */
function linksBetween(one, other) {
  const { links } = data.map;
  return links[one][other] + (data.fit.directed ? links[other][one] : 0);
}

function communityMap() {
  const dot = documentsPerDot > 1 ? `about ${documentsPerDot} documents` : "a document";
  return [
    figure(drawMap),
    legend(
      html("span", null, `Area is size, and each dot is ${dot}.`),
      html("span", null, "Lines are each community's strongest ties; point at one to see more."),
      mapped.length > 6 && html("span", null, "Alike communities share a colour."),
      mapped.length < data.size.communities &&
        html(
          "span",
          null,
          `These are the largest ${mapped.length} of ${whole(data.size.communities)}.`,
        ),
    ),
  ];
}

function drawMap(width) {
  const roomy = width / Math.sqrt(mapped.length) > 85;
  const wanted = (mapped.length * (roomy ? 19000 : 6000)) / width;
  const height = clamp(wanted, mapped.length > 6 ? 460 : 300, 1100);
  const sizes = mapped.map((number) => communities.get(number).size);
  const area = Math.min((roomy ? 0.15 : 0.2) * width * height, 14000 * mapped.length);
  const radius = (size) =>
    Math.max(Math.sqrt((area * size) / sum(sizes) / Math.PI), roomy ? 6 : 10);
  // Where names for all would not fit, the largest few keep theirs.
  const named = descending(mapped, (number) => communities.get(number).size).slice(
    0,
    roomy ? mapped.length : Math.round(width / 45),
  );
  const nodes = mapped.map((number, place) =>
    communityNode(number, Math.min(radius(sizes[place]), 0.3 * height), named.includes(number)),
  );
  const pairs = mapped.flatMap((_, from) =>
    range(from).map((to) => ({ from, to, count: linksBetween(from, to) })),
  );
  return network({
    nodes,
    width,
    height,
    edges: mapEdges(pairs.filter(({ count }) => count > 0)),
    springs: mapSprings(pairs),
    gap: roomy ? clamp((width * height) / mapped.length / 900, 12, 34) : 8,
    label: "Map of the communities",
  });
}

function communityNode(number, radius, named) {
  const { name, size } = communities.get(number);
  const [first, ...rest] = name.split(", ");
  const count = Math.ceil(size / documentsPerDot);
  const spacing = Math.max(0.95 * radius - 3, 1) / Math.sqrt(count);
  const dots = range(count).map((index) => {
    const [reach, angle] = [spacing * Math.sqrt(index + (count > 1) / 2), index * GOLDEN_ANGLE];
    return `M${(reach * Math.cos(angle)).toFixed(1)} ${(reach * Math.sin(angle)).toFixed(1)}h0`;
  });
  const room = crowded ? 95 : 150;
  while (rest.length > 1 && textWidth(rest.join(", ")) > room) rest.pop();
  const caption = [`${number} · ${first}`, rest.join(", ")].filter(Boolean);
  return {
    radius,
    href: address("community", number),
    title: `Community ${number}: ${name} (${counted(size, "document")})`,
    className: colourOf(number),
    lines: named ? caption.map((line) => fitted(line, room)) : [],
    shape: [
      svg("circle", { class: "disc", r: radius }),
      named
        ? svg("path", {
            class: "dots",
            d: dots.join(""),
            "stroke-width": Math.min(1.05 * spacing, 6),
          })
        : svg("text", { class: "strong number", y: 4 }, number),
    ],
  };
}

/** Only each community's strongest few ties show until it is pointed at. */
function mapEdges(pairs) {
  const ranked = descending(pairs, ({ count }) => count);
  const seen = mapped.map(() => 0);
  return ranked
    .map(({ from, to, count }) => {
      const rank = Math.min(seen[from]++, seen[to]++);
      const width = 0.7 + (crowded ? 2.5 : 6) * (count / ranked[0].count);
      return { from, to, width, rank, className: rank < (crowded ? 1 : 2) ? "" : "minor" };
    })
    .filter(({ rank }) => rank < 15);
}

/** Links pull communities together, and so, more weakly, do topics that they share. */
function mapSprings(pairs) {
  const ends = mapped.map((number) => communities.get(number).outside + 1);
  return pairs.map(({ from, to, count }) => {
    const family = data.map.colours[from] === data.map.colours[to] ? 0.1 : 0;
    const tie = count / Math.sqrt(ends[from] * ends[to]);
    return {
      from,
      to,
      length: 1 / Math.sqrt(0.01 + tie + family + 0.1 * data.map.likeness[from][to] ** 2),
    };
  });
}

/** The links among `members`, which come most central first; null if there are none. */
function documentGraph(members, colour) {
  const draw = (width) => {
    const room = clamp(Math.round(width / 7), 40, MOST_DRAWN_DOCUMENTS);
    const { drawn, edges } = linkedAmong(members.slice(0, room));
    const most = largest(drawn.map((place) => documents.degrees[place]));
    const nodes = drawn.map((place, rank) => {
      const radius = 3 + 9 * Math.sqrt(documents.degrees[place] / most);
      return {
        radius,
        shape: svg("circle", { class: "dot", r: radius }),
        lines: rank < width / 55 ? wrapped(shortTitle(place), width < 500 ? 105 : 135) : [],
        href: documentAddress(place),
        title: titleOf(place),
        className: `document ${colour}`,
        listed: true,
      };
    });
    const height = clamp(160 + 10 * drawn.length, 200, 560);
    return network({ nodes, edges, width, height, label: "The documents and their links" });
  };
  return linkedAmong(members.slice(0, 40)).edges.length ? figure(draw) : null;
}

/** An id that is a word, such as a module's or a note's name, says more than part of a title. */
const shortTitle = (place) =>
  /^[^\d/]{1,24}$/.test(documents.ids[place]) ? documents.ids[place] : titleOf(place);

function linkedAmong(members) {
  const chosen = new Set(members);
  const pairs = members
    .flatMap((source) =>
      documents.links[source].filter((target) => chosen.has(target)).map((to) => [source, to]),
    )
    .filter(([from, to]) => from < to || !documents.links[to].includes(from));
  const linked = new Set(pairs.flat());
  const drawn = members.filter((place) => linked.has(place));
  const edge = ([from, to]) => ({ from: drawn.indexOf(from), to: drawn.indexOf(to), width: 1 });
  return { drawn, edges: pairs.map(edge) };
}
