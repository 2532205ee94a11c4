// Fitting names into the map. A label is {lines, size, x, y, width, height}, around its centre.

const NAME_SIZES = [15, 13, 11.5];
const TITLE_SIZE = 11;
const LEADING = 1.2;
const MOST_KEYED_BENEATH = 0.25; // the share of communities whose names may be cut, if any is named
const MOST_TITLES_TRIED = 200;
const ROOM_PER_TITLE = 18_000; // square pixels; more titles would hide the dots

function labelAt([x, y], lines, size) {
  const width = (largest(lines.map(textWidth)) * size) / 12;
  return { lines, size, x, y, width, height: LEADING * size * lines.length };
}

/** Lines of at most `width` pixels. A name's phrases each start a line. */
function wrapped(text, width) {
  return text.split(/(?<=,) /).flatMap((phrase) => {
    const lines = [];
    for (const word of phrase.split(" ")) {
      if (lines.length && textWidth(`${lines.at(-1)} ${word}`) <= width) {
        lines.push(`${lines.pop()} ${word}`);
      } else lines.push(word);
    }
    return lines;
  });
}

/** The text in the largest type that fits inside the polygon, if any does. */
function labelWithin(polygon, text, sizes = NAME_SIZES) {
  const centre = centreOf(polygon);
  const fits = ({ x, y, width, height }) =>
    [-0.5, 0.5].every((i) =>
      [-0.5, 0.5].every((j) => holds(polygon, [x + i * width, y + j * height])),
    );
  const shapes = [200, 130, 90, 0].map((width) => wrapped(text, width));
  return sizes.flatMap((size) => shapes.map((lines) => labelAt(centre, lines, size))).find(fits);
}

/** The whole name, or else the first phrase, or the number. The key has the rest. */
function regionLabel({ name, number }, polygon, sizes) {
  const named = labelWithin(polygon, name, sizes);
  const mark = regionMark({ number });
  const label =
    named ??
    labelWithin(polygon, `${mark}\u00a0·\u00a0${name.split(", ")[0]}`, NAME_SIZES.slice(-1)) ??
    labelAt(centreOf(polygon), [mark], TITLE_SIZE);
  return { ...label, complete: Boolean(named) };
}

/**
 * A Map from the regions in view to their labels. They are the parts of `region`, or the
 * communities within those if most of their names fit.
 */
function namedParts(region, frame) {
  const parts = divisionOf(region);
  const sizes = NAME_SIZES.slice(parts[0]?.level > data.level ? 1 : 0);
  const labelled = (some) => {
    const labels = new Map();
    for (const part of some) {
      const outline = frame.outline(part);
      const seen = clipped(outline, frame);
      const label = seen.length > 2 && regionLabel(part, seen, sizes);
      const isWhole = frame.zoom === 1 || outline.every((corner) => frame.shows(corner));
      // One that the edge cuts is named only where there is room.
      if (label && (isWhole || label.complete)) labels.set(part, label);
    }
    return labels;
  };
  if (parts[0]?.level < data.level && frame.zoom * frame.width >= PHONE_WIDTH) {
    const beneath = labelled(groundsOf(region).filter(({ level }) => level === data.level));
    const keyed = [...beneath.values()].filter(({ complete }) => !complete);
    if (beneath.size && keyed.length <= MOST_KEYED_BENEATH * beneath.size) return beneath;
  }
  return labelled(parts);
}

const overlap = (one, other) =>
  2 * Math.abs(one.x - other.x) < one.width + other.width + 10 &&
  2 * Math.abs(one.y - other.y) < one.height + other.height + 2;

/** "Author (year)", an id that is a word, such as a module's name, or the start of the title. */
function shortTitle(place) {
  const id = documents.ids[place];
  return bylineOf(place).replace(/\. $/, "") || (/^[^\d/]{1,24}$/.test(id) ? id : titleOf(place));
}

/** Labels beneath the most linked dots in view that have room. None hides a labelled dot. */
function documentLabels(dots, frame, names) {
  const [labels, taken] = [[], [...names]];
  const most = (frame.width * frame.height) / (frame.spacing > 40 ? 1 : ROOM_PER_TITLE);
  const inView = dots.filter(({ x, y }) => frame.shows([x, y]));
  for (const { place, x, y, radius } of inView.slice(0, MOST_TITLES_TRIED)) {
    if (labels.length >= most) break;
    const dot = { x, y, width: 0, height: 2 * radius };
    if (taken.some((other) => overlap(dot, other))) continue;
    const lines = [fitted(shortTitle(place), clamp(1.7 * frame.spacing, 120, 200))];
    const label = labelAt([x, y + radius + 0.7 * TITLE_SIZE], lines, TITLE_SIZE);
    label.x = clamp(x, label.width / 2, frame.width - label.width / 2);
    if (label.y + label.height / 2 > frame.height) continue;
    if (taken.some((other) => overlap(label, other))) continue;
    labels.push({ ...label, place });
    taken.push(label, dot);
  }
  return labels;
}

/** A document's title is no stop for the Tab key, since the page lists the documents too. */
const titleMark = (label) =>
  svg(
    "a",
    { class: "document", href: documentAddress(label.place), tabindex: -1 },
    svg("title", null, titleOf(label.place)),
    labelMark(label, "title"),
  );

/** A region's name, on a plate that fades the dots behind it and takes the tap. */
function nameMark(region, label, sizes) {
  const [width, height] = [label.width + 10, label.height + 4];
  const box = { x: label.x - width / 2, y: label.y - height / 2 + 1, width, height };
  return svg(
    "a",
    { class: `region ${regionColour(region)}`, href: regionAddress(region) },
    svg("title", null, `${region.name}: ${sizeText(region, sizes)}`),
    svg("rect", { class: "plate", rx: 7, ...box }),
    labelMark(label, "name"),
  );
}

function labelMark({ lines, size, x, y, height }, className) {
  const line = (text, index) =>
    svg("tspan", { x, y: y - height / 2 + size * (LEADING * index + 0.95) }, `${text} `);
  return svg("text", { class: className, "--size": `${size}px` }, lines.map(line));
}
