// The map of one region: its parts by name, and its documents as dots.

const MOST_DOTS = 30000;
const MOST_SELECTABLE = 1000;
const MOST_TITLES = 150;
const MOST_LINES = 400;
const MOST_KEYED_BENEATH = 0.25;

const pointText = ([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`;
const polygonPath = (polygon) => `M${polygon.map(pointText).join("L")}z`;

/** From a community down, and where nothing divides a region, its documents can be selected. */
const showsDocuments = (region) => !(divisionOf(region)[0]?.level <= data.level);

function mapCard(region) {
  const map = mapOf(region);
  const redraw = () => map.replaceChildren(map.draw(map.clientWidth));
  const opens = showsDocuments(region) ? "Select a dot" : "Select a region";
  const note =
    "Each dot is a document, among those that are most like it. A larger dot has more links. " +
    `${hasCommunities ? "" : "The regions are main topics. "}${opens} to open it.`;
  return card({ title: "Map", note, more: colouringMenu(redraw) }, map);
}

/** `marked` is a document to point out. Without a `colouring`, the reader's is used. */
function mapOf(region, { colouring, marked } = {}) {
  const inside = regions.map((one) => liesIn(one, region));
  const members = mostLinked().filter((place) => inside[data.map.finest[place]]);
  return figure((width) => {
    const frame = frameOf(region, width, innerWidth < PHONE_WIDTH);
    const drawn = members.slice(0, MOST_DOTS);
    const colours = (colouring ?? chosenColouring)(drawn);
    const names = namedParts(region, frame);
    const selectable = showsDocuments(region) ? drawn.slice(0, MOST_SELECTABLE) : [];
    const radiusOf = dotRadii(frame);
    const picture = svg(
      "svg",
      { width, height: frame.height, role: "group", "aria-label": "Map" },
      grounds(region, names, frame),
      dots(drawn.slice(selectable.length), frame, radiusOf, colours),
      selectable.length > 0 && documentMarks(selectable, frame, radiusOf, colours, names),
      [...names].map(([part, label]) => [
        plate(label, regionColour(part)),
        labelMark(label, "name"),
      ]),
      marked !== undefined && pin(marked, frame),
    );
    return html(
      "div",
      { class: `map ${colours.entries ? "neutral" : ""}` },
      colours.entries && colourLegend(colours, drawn),
      picture,
      mapKey(region, names, colours),
      drawn.length < region.size &&
        hint(`The dots are ${whole(drawn.length)} of its ${whole(region.size)} documents.`),
    );
  });
}

/** A Map from regions to labels: the parts, or the communities within them if most names fit. */
function namedParts(region, frame) {
  const sizes = NAME_SIZES.slice(showsDocuments(region) ? 1 : 0);
  const labelled = (parts) =>
    new Map(parts.map((part) => [part, regionLabel(part, frame.outline(part), sizes)]));
  const parts = divisionOf(region);
  if (parts[0]?.level < data.level && frame.width >= PHONE_WIDTH) {
    const beneath = labelled(parts.flatMap((part) => part.parts));
    const keyed = [...beneath.values()].filter(({ complete }) => !complete);
    if (keyed.length <= MOST_KEYED_BENEATH * beneath.size) return beneath;
  }
  return labelled(parts);
}

/** The named regions, as links. Where the dots are too small to select, fine lines divide them. */
function grounds(region, names, frame) {
  const shape = (part, className) =>
    svg("path", {
      class: `${className} ${regionColour(part)}`,
      d: polygonPath(frame.outline(part)),
    });
  if (!names.size) return shape(region.outline ? region : region.parts[0], "ground");
  return [...names].map(([part, { complete }]) =>
    svg(
      "a",
      // One that is in the key is no second stop for the Tab key.
      {
        class: "region",
        href: regionAddress(part),
        tabindex: isKeyed(part, region, complete) && -1,
      },
      svg("title", null, `${part.name} (${counted(part.size, "document")})`),
      shape(part, "ground"),
      !showsDocuments(region) && divisionOf(part).map((one) => shape(one, "border")),
    ),
  );
}

function dotRadii(frame) {
  const many = documents.degrees[mostLinked()[Math.floor(documents.ids.length / 100)]] || 1;
  const full = Math.min(0.4 * frame.spacing, 4 + frame.spacing / 9, 12);
  // In a few steps, so that dots of one size can share a path.
  const step = (place) => Math.round(4 * Math.sqrt(Math.min(documents.degrees[place] / many, 1)));
  return (place) => Math.max(full * (0.45 + 0.14 * step(place)), 0.6);
}

/** One path for each colour and size, since thousands of elements are slow to paint. */
function dots(members, frame, radiusOf, { classOf }) {
  const paths = new Map();
  for (const place of members) {
    const key = `${classOf(place)} ${2 * radiusOf(place)}`;
    paths.set(key, `${paths.get(key) ?? ""}M${pointText(frame.place(place))}h0`);
  }
  return [...paths].map(([key, d]) => {
    const [colour, width] = key.split(" ");
    return svg("path", { class: `dots ${colour}`, "stroke-width": width, d });
  });
}

const linkedWith = (place) => [...new Set([...documents.links[place], ...incoming()[place]])];

const linesPath = (pairs, frame) =>
  pairs.map((pair) => `M${pair.map((end) => pointText(frame.place(end))).join("L")}`).join("");

/** Dots that are links, with titles where there is room. Pointing at one lights up its links. */
function documentMarks(members, frame, radiusOf, { classOf }, names) {
  const shown = new Set(members);
  const pairsOf = (place) =>
    linkedWith(place).flatMap((other) => (shown.has(other) ? [[place, other]] : []));
  const pairs = members.flatMap(pairsOf).filter(([one, other]) => one < other);
  const titles = documentLabels(members.slice(0, MOST_TITLES), frame, radiusOf, [
    ...names.values(),
  ]);
  const lit = svg("path", { class: "lines lit" });
  const mark = (place) => {
    const [cx, cy] = frame.place(place);
    return svg(
      "a",
      {
        class: `document ${classOf(place)}`,
        href: documentAddress(place),
        tabindex: -1, // The page lists them too.
        onpointerenter: () => lit.setAttribute("d", linesPath(pairsOf(place), frame)),
        onpointerleave: () => lit.removeAttribute("d"),
      },
      svg("title", null, titleOf(place)),
      svg("circle", {
        cx,
        cy,
        r: radiusOf(place),
        "stroke-width": Math.min(frame.spacing / 2, 16),
      }),
    );
  };
  return [
    pairs.length <= MOST_LINES && svg("path", { class: "lines", d: linesPath(pairs, frame) }),
    lit,
    members.map(mark),
    titles.map((label) => labelMark(label, "title")),
  ];
}

function pin(place, frame) {
  const [cx, cy] = frame.place(place);
  const pairs = linkedWith(place).map((other) => [place, other]);
  return [
    svg("path", { class: "lines lit", d: linesPath(pairs.slice(0, MOST_LINES), frame) }),
    svg("circle", { class: "pin", cx, cy, r: 6 }),
  ];
}

function colourLegend({ entries, classOf }, members) {
  const used = new Set(members.map(classOf));
  const entry = ([colour, text]) =>
    html("span", null, html("span", { class: `bullet ${colour}` }), html("bdi", null, text));
  return legend(entries.filter(([colour]) => used.has(colour)).map(entry));
}

const isKeyed = (part, region, complete) => !complete || divisionOf(region).includes(part);

/** The region's parts in full, and any other whose name did not fit. */
function mapKey(region, names, { entries }) {
  const cut = [...names.keys()].filter((part) => !names.get(part).complete);
  const entry = (part) => {
    const colour = entries ? "plain" : regionColour(part);
    const noun = hasCommunities ? capitalised(nounsOf(part.level)[0]) : "Topic";
    return row({
      href: regionAddress(part),
      badge: html("span", { class: `badge round ${colour}` }, regionMark(part)),
      text: part.name,
      detail: dotted(part.number >= 0 && noun, counted(part.size, "document")),
    });
  };
  const parts = [...new Set([...divisionOf(region), ...cut])];
  return html("nav", { class: "key", "aria-label": "Key to the map" }, parts.map(entry));
}
