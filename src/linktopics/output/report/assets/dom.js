// Making elements. Text only ever enters the page as text nodes and attribute values.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  const present = (child) => child !== null && child !== undefined && child !== false;
  element.append(...children.flat(Infinity).filter(present));
  return element;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const byId = (id) => document.getElementById(id);
const range = (length) => Array.from({ length }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const descending = (items, key) => [...items].sort((one, other) => key(other) - key(one));

/** [value, how often], the commonest first. */
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return descending(counts, ([, count]) => count);
}

const whole = (value) => value.toLocaleString("en");
const significant = (value) => value.toLocaleString("en", { maximumSignificantDigits: 2 });
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const dotted = (...parts) => parts.flat().filter(Boolean).join("\u00a0· ");
const counted = (count, noun, plural = `${noun}s`) =>
  `${whole(count)} ${count === 1 ? noun : plural}`;

// Letters that Unicode does not take apart into a plain one and an accent.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

/** Without case or accents, for searching. */
const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\u00adßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter] ?? "");

const escapedForPattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text) {
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

/** The text, cut with an ellipsis to at most `width` pixels of a figure's type. */
function fitted(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text].slice(0, 80);
  while (letters.length > 1 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("").trimEnd()}…`;
}

/** A drawing that depends on its width. `drawFigures` draws it once it is on the page. */
function figure(draw, className = "") {
  return Object.assign(html("div", { class: `figure ${className}` }), { draw });
}

function drawFigures() {
  for (const element of document.querySelectorAll(".figure")) {
    const width = element.clientWidth;
    if (width > 0 && width !== element.drawnWidth) {
      element.drawnWidth = width;
      element.replaceChildren(element.draw(width));
      element.append(...downloadButtons(element));
    }
  }
}
