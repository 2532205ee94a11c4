// Fitting names into the map. A label is {lines, size, x, y, width, height}, around its centre.

const NAME_SIZES = [15, 13, 11.5];
const TITLE_SIZE = 11;
const LEADING = 1.2;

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

const overlap = (one, other) =>
  2 * Math.abs(one.x - other.x) < one.width + other.width + 10 &&
  2 * Math.abs(one.y - other.y) < one.height + other.height + 2;

/** "Author (year)", an id that is a word, such as a module's name, or the start of the title. */
function shortTitle(place) {
  const id = documents.ids[place];
  return bylineOf(place).replace(/\. $/, "") || (/^[^\d/]{1,24}$/.test(id) ? id : titleOf(place));
}

/** Labels beneath as many of the documents as have room. None hides an earlier one's dot. */
function documentLabels(members, frame, radiusOf, taken) {
  const [labels, earlier] = [[], []];
  for (const place of members) {
    const [x, y] = frame.place(place);
    const lines = [fitted(shortTitle(place), clamp(1.7 * frame.spacing, 110, 200))];
    const label = labelAt([x, y + radiusOf(place) + 0.7 * TITLE_SIZE], lines, TITLE_SIZE);
    label.x = clamp(x, label.width / 2, frame.width - label.width / 2);
    if (![...taken, ...labels, ...earlier].some((other) => overlap(label, other)))
      labels.push(label);
    earlier.push({ x, y, width: 0, height: 0 });
  }
  return labels;
}

/** Fades the dots behind a name. */
function plate({ x, y, width, height }, colour) {
  const box = {
    x: x - width / 2 - 5,
    y: y - height / 2 - 1,
    width: width + 10,
    height: height + 4,
  };
  return svg("rect", { class: `plate ${colour}`, rx: 7, ...box });
}

function labelMark({ lines, size, x, y, height }, className) {
  const line = (text, index) =>
    svg("tspan", { x, y: y - height / 2 + size * (LEADING * index + 0.95) }, `${text} `);
  return svg("text", { class: className, "--size": `${size}px` }, lines.map(line));
}
