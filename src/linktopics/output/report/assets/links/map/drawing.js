// The map of one region: its parts by name, its documents as dots, and the links among them.
// The dots are painted on a canvas, between an SVG of the grounds and one of the lines and names.

const MOST_LINES = 400;
const MOST_BRIDGES = 40;
const DOT_OPACITY = 0.8;
const OVERSCAN = 0.5; // of the stage, painted beyond each edge so that a drag uncovers dots
const WIDEST_SPACING = 160; // pixels between dots at the deepest zoom

const pointText = ([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`;
const polygonPath = (polygon) => `M${polygon.map(pointText).join("L")}z`;

/** How the reader left each region's map, for Back and for a change of filter or colour. */
const mapStates = new Map();
let showsBridges = true;

function mapCard(region) {
  if (!mapStates.has(region)) mapStates.set(region, {});
  const map = mapOf(region, { state: mapStates.get(region), bridged: true });
  const redraw = () => {
    map.drawnWidth = null;
    drawFigures();
  };
  const note =
    "Each dot is a document, among those that are most like it. A larger dot has more links. " +
    `${hasCommunities ? "" : "The regions are main topics. "}` +
    "Select a dot to see its links, or a name to open it.";
  return card({ title: "Map", note, more: colouringMenu(redraw) }, map);
}

/** `marked` is a document to point out. Without a `colouring`, the reader's is used. */
function mapOf(region, { colouring, marked, bridged, state = {} } = {}) {
  const inside = regions.map((one) => liesIn(one, region));
  const isInside = (place) => inside[data.map.finest[place]];
  const isShown = (place) => isInside(place) && filter.passes(place);
  const members = filter.places().filter(isInside);
  const sizes = regionSizes(members);
  const bridges = bridged && hasCommunities ? strongestBridges(members, isShown) : [];
  if (!isShown(state.selected)) state.selected = marked;
  return figure((width) => {
    // A colour means the same whatever the filter and the region.
    const colours = (colouring ?? chosenColouring)(mostLinked());
    const scene = { region, members, isShown, sizes, bridges, colours, marked, state };
    return new DocumentMap(scene, width).element;
  });
}

class DocumentMap {
  #grounds = svg("g");
  #bridges = svg("g");
  #lit = svg("g");
  #labels = svg("g");
  #canvas = html("canvas");
  #popup = html("div", { class: "popup", role: "status", hidden: "" });
  #dots = [];
  #hovered;

  constructor(scene, width) {
    Object.assign(this, scene);
    const { region, colours, state } = scene;
    const frameAt = framesOf(region, width, innerWidth < PHONE_WIDTH);
    const { height, spacing } = (this.frame = frameAt(WHOLE_VIEW));
    const layer = (...children) =>
      svg("svg", { width, height, role: "group", "aria-label": "Map" }, children);
    const sheet = html(
      "div",
      { class: "sheet" },
      layer(this.#grounds),
      this.#canvas,
      layer(this.#bridges, this.#lit, this.#labels),
    );
    const stage = html(
      "div",
      {
        class: "stage",
        tabindex: 0,
        role: "group",
        "aria-label": "The map. Arrow keys pan, + and - zoom, and 0 fits it.",
        "--height": `${height}px`,
        onkeydown: ({ key }) => key === "Escape" && this.#select(undefined),
      },
      sheet,
    );
    const viewport = new Viewport(stage, sheet, {
      width,
      height,
      deepest: Math.max(WIDEST_SPACING / spacing, 4),
      draw: (view) => {
        state.view = { zoom: view.zoom, x: view.x / width, y: view.y / height };
        this.frame = frameAt(view);
        this.#draw();
      },
      hover: (point) => this.#hover(point ? this.#nearest(point, 8) : undefined),
      tap: (point, pointer) => this.#select(this.#nearest(point, pointer === "mouse" ? 8 : 20)),
    });
    const keyed = [...new Set([...divisionOf(region), ...cutNames(namedParts(region, this.frame))])];
    keyed.sort((one, other) => (one.number < 0) - (other.number < 0));
    this.element = html(
      "div",
      { class: `map ${colours.entries ? "neutral" : ""}` },
      colours.entries && legend(this.#usedColours().map(legendEntry)),
      html("div", { class: "tools" }, viewport.buttons(), this.#bridgeSwitch()),
      html("div", { class: "window" }, stage, this.#popup),
      this.#caveats(),
      mapKey(keyed, this.sizes, colours),
    );
    this.element.picture = () => this.#picture();
    const { zoom, x, y } = state.view ?? WHOLE_VIEW;
    viewport.moveTo({ zoom, x: x * width, y: y * height });
    viewport.drawNow();
    // A canvas keeps the colours that it was painted in.
    darkScheme.onchange = () => viewport.drawNow();
  }

  #draw() {
    const { region, frame, sizes } = this;
    const radiusOf = dotRadii(frame);
    this.#dots = [];
    for (const place of this.members) {
      const [x, y] = frame.place(place);
      if (frame.shows([x, y], OVERSCAN)) this.#dots.push({ place, x, y, radius: radiusOf(place) });
    }
    const names = namedParts(region, frame);
    const titles = documentLabels(this.#dots, frame, [...names.values()]);
    this.#grounds.replaceChildren(...grounds(region, frame));
    this.#drawBridges();
    this.#labels.replaceChildren(
      ...titles.map(titleMark),
      ...[...names].map(([part, label]) => nameMark(part, label, sizes)),
    );
    paintDots(this.#canvas, this.#dotsByColour(this.#dots), frame);
    this.#light();
  }

  #dotsByColour(dots) {
    const groups = new Map();
    for (const dot of dots) {
      const colour = this.colours.classOf(dot.place);
      if (!groups.has(colour)) groups.set(colour, []);
      groups.get(colour).push(dot);
    }
    return groups;
  }

  #usedColours() {
    const used = new Set(this.members.map(this.colours.classOf));
    return this.colours.entries.filter(([colour]) => used.has(colour));
  }

  #drawBridges() {
    this.#bridges.replaceChildren(...(showsBridges ? bridgeMarks(this.bridges, this.frame) : []));
  }

  #bridgeSwitch() {
    const onchange = ({ target }) => {
      showsBridges = target.checked;
      this.#drawBridges();
    };
    const box = html("input", { type: "checkbox", checked: showsBridges && "", onchange });
    return this.bridges.length > 0 && html("label", null, box, "Strongest bridges");
  }

  #caveats() {
    const [shown, all] = [this.members.length, this.region.size];
    const notes = [
      shown < all && `The dots are ${whole(shown)} of its ${whole(all)} documents.`,
      groundsOf(this.region).some(isUnstable) && "A dashed outline marks an unstable community.",
    ].filter(Boolean);
    return notes.length > 0 && hint(notes.join(" "));
  }

  #nearest([x, y], reach) {
    let nearest;
    for (const dot of this.#dots) {
      const gap = Math.hypot(dot.x - x, dot.y - y) - dot.radius;
      if (gap < reach) [nearest, reach] = [dot.place, gap];
    }
    return nearest;
  }

  #hover(place) {
    if (place === this.#hovered) return;
    this.#hovered = place;
    this.#light();
  }

  #select(place) {
    this.state.selected = place ?? this.marked;
    this.#hovered = undefined;
    this.#light();
  }

  /** Draw the links of the selected and the hovered document, and say which it is. */
  #light() {
    const { frame, state } = this;
    const lit = [...new Set([state.selected, this.#hovered])].filter((one) => one !== undefined);
    this.#lit.replaceChildren(...lit.flatMap((place) => linkMarks(place, frame, this.isShown)));
    this.#bridges.classList.toggle("dimmed", state.selected !== undefined);
    const place = lit.findLast((one) => one !== this.marked);
    this.#popup.hidden = place === undefined || !frame.shows(frame.place(place));
    if (this.#popup.hidden) return;
    const [x, y] = frame.place(place);
    this.#popup.replaceChildren(documentRow(place));
    this.#popup.classList.toggle("selected", place === state.selected);
    this.#popup.classList.toggle("above", y > frame.height / 2);
    fill(this.#popup, { "--x": `${x}px`, "--y": `${y}px` }, []);
  }

  /** What is in view as one SVG element, above its legend. */
  #picture() {
    const { width, height, shows } = this.frame;
    const circle = ({ x, y, radius }) => {
      const [r, across] = [radius.toFixed(2), (2 * radius).toFixed(2)];
      return `M${pointText([x - radius, y])}a${r} ${r} 0 1 0 ${across} 0a${r} ${r} 0 1 0 -${across} 0`;
    };
    const dots = [...this.#dotsByColour(this.#dots.filter(({ x, y }) => shows([x, y])))].map(
      ([colour, own]) =>
        svg("path", { class: `dots ${colour}`, opacity: DOT_OPACITY, d: own.map(circle).join("") }),
    );
    const entries = this.colours.entries
      ? this.#usedColours()
      : cutNames(namedParts(this.region, this.frame)).map((part) => [
          regionColour(part),
          `${regionMark(part)} · ${part.name}`,
        ]);
    const across = Math.max(Math.floor(width / 320), 1);
    const entry = ([colour, text], index) => {
      const x = ((index % across) * width) / across;
      const y = height + 22 + 18 * Math.floor(index / across);
      return [
        svg("circle", { class: `dots ${colour}`, cx: x + 5, cy: y - 4, r: 4.5 }),
        svg("text", { x: x + 15, y }, fitted(text, width / across - 20)),
      ];
    };
    const [under, ...over] = [this.#grounds, this.#bridges, this.#lit, this.#labels].map((group) =>
      group.cloneNode(true),
    );
    return svg(
      "svg",
      { width, height: height + 10 + 18 * Math.ceil(entries.length / across) },
      svg("clipPath", { id: "in-view" }, svg("rect", { width, height })),
      svg("g", { "clip-path": "url(#in-view)" }, under, dots, over),
      entries.map(entry),
    );
  }
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** How many of the documents lie in each region. */
function regionSizes(members) {
  const sizes = new Map();
  for (const place of members) {
    for (let one = finestRegion(place); one; one = one.above) {
      sizes.set(one, (sizes.get(one) ?? 0) + 1);
    }
  }
  return sizes;
}

/** The regions that are outlined: all down to the communities, and in a community its parts. */
function groundsOf(region) {
  const deepest = Math.max(data.level, divisionOf(region)[0]?.level ?? region.level);
  return regions.filter((one) => one.level <= deepest && liesIn(one, region));
}

const grounds = (region, frame) =>
  groundsOf(region).map((part) =>
    svg("path", {
      class: `ground ${regionColour(part)} ${isUnstable(part) ? "unstable" : ""}`,
      d: polygonPath(frame.outline(part)),
    }),
  );

function dotRadii(frame) {
  const many = documents.degrees[mostLinked()[Math.floor(documents.ids.length / 100)]] || 1;
  const full = Math.min(0.4 * frame.spacing, 4 + frame.spacing / 9, 12);
  return (place) =>
    Math.max(full * (0.45 + 0.56 * Math.sqrt(Math.min(documents.degrees[place] / many, 1))), 0.6);
}

/** `groups` maps a colour's class to its dots. */
function paintDots(canvas, groups, { width, height }) {
  const ratio = Math.min(devicePixelRatio, 2);
  const [left, top] = [width, height].map((side) => Math.round(OVERSCAN * side));
  const [wide, tall] = [width + 2 * left, Math.round(height) + 2 * top];
  Object.assign(canvas, { width: ratio * wide, height: ratio * tall });
  Object.assign(canvas.style, { left: `${-left}px`, top: `${-top}px`, width: `${wide}px` });
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, ratio * left, ratio * top);
  pen.globalAlpha = DOT_OPACITY;
  for (const [colour, dots] of groups) {
    pen.fillStyle = cssColour(colour);
    for (const { x, y, radius } of dots) {
      // So small a square looks like a disc, and is several times as quick to paint.
      if (radius < 1.3) pen.fillRect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
      else {
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }
}

/** Lines from a document to the most linked of its neighbours on the map, and rings round them. */
function linkMarks(place, frame, isShown) {
  const linked = [...new Set([...documents.links[place], ...incoming()[place]])].filter(isShown);
  const ends = descending(linked, (other) => documents.degrees[other])
    .slice(0, MOST_LINES)
    .map(frame.place);
  const [cx, cy] = frame.place(place);
  const d = ends.map((end) => `M${pointText([cx, cy])}L${pointText(end)}`).join("");
  return [
    svg("path", { class: "lines", d }),
    svg("path", { class: "ends", d: ends.map((end) => `M${pointText(end)}h0`).join("") }),
    svg("circle", { class: "pin", cx, cy, r: 6 }),
  ];
}

/** The pairs of communities with the most links between them, as {ends, count}: about one each. */
function strongestBridges(members, isShown) {
  const homes = regions.map((one) => regions.indexOf(communityRegion(one)));
  const homeOf = (place) => homes[data.map.finest[place]];
  // Where the communities' own figures count a link and the link back as one, so does this.
  const isLinkBack = (source, target) =>
    data.size.pairs < data.size.links && source > target && documents.links[target].includes(source);
  const counts = new Map();
  for (const source of members) {
    for (const target of documents.links[source]) {
      const [one, other] = [homeOf(source), homeOf(target)];
      if (one === other || one < 0 || other < 0 || !isShown(target)) continue;
      if (isLinkBack(source, target)) continue;
      const pair = Math.min(one, other) * regions.length + Math.max(one, other);
      counts.set(pair, (counts.get(pair) ?? 0) + 1);
    }
  }
  return descending(counts, ([, count]) => count)
    .slice(0, Math.min(new Set(members.map(homeOf)).size, MOST_BRIDGES))
    .map(([pair, count]) => ({
      ends: [regions[Math.floor(pair / regions.length)], regions[pair % regions.length]],
      count,
    }));
}

/** Arcs between the communities' names, as wide as their links are many. */
const bridgeMarks = (bridges, frame) =>
  bridges.map(({ ends, count }) => {
    const [[x0, y0], [x1, y1]] = ends.map((end) => {
      const seen = clipped(frame.outline(end), frame);
      return centreOf(seen.length > 2 ? seen : frame.outline(end));
    });
    const bend = [(x0 + x1) / 2 + (y1 - y0) / 6, (y0 + y1) / 2 - (x1 - x0) / 6];
    return svg(
      "path",
      {
        class: "bridge",
        d: `M${pointText([x0, y0])}Q${pointText(bend)} ${pointText([x1, y1])}`,
        "stroke-width": 1 + (Math.min(frame.width / 100, 8) * count) / bridges[0].count,
      },
      svg("title", null, `${ends.map(({ name }) => name).join(" ↔ ")}: ${counted(count, "link")}`),
    );
  });

const legendEntry = ([colour, text]) =>
  html("span", null, html("span", { class: `bullet ${colour}` }), html("bdi", null, text));

/** The regions whose names did not fit, which a key must spell out. */
const cutNames = (names) => [...names.keys()].filter((part) => !names.get(part).complete);

function mapKey(parts, sizes, { entries }) {
  const entry = (part) => {
    const colour = entries ? "plain" : regionColour(part);
    const noun = hasCommunities ? capitalised(nounsOf(part.level)[0]) : "Topic";
    return row({
      href: regionAddress(part),
      badge: html("span", { class: `badge round ${colour}` }, regionMark(part)),
      text: part.name,
      detail: dotted(part.number >= 0 && noun, sizeText(part, sizes)),
    });
  };
  return html("nav", { class: "key", "aria-label": "Key to the map" }, parts.map(entry));
}
