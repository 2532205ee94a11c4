// Saving a figure as an SVG or a PNG file.

const SAVED_STYLES = `fill fill-opacity stroke stroke-opacity stroke-width stroke-dasharray
  stroke-linecap stroke-linejoin opacity paint-order font-family font-size font-weight text-anchor
  dominant-baseline`.split(/\s+/);
const SAVED_MARGIN = 12;
const PNG_SCALE = 3; // 288 dots an inch

/** Buttons for a figure, unless it is the picture in a link. */
function downloadButtons(element) {
  const drawn = element.querySelector("svg");
  if (!drawn || element.closest("a")) return [];
  const name = drawn.getAttribute("aria-label") ?? "Figure";
  const button = ([format, encode]) => {
    const onclick = async () => {
      // A figure that is more than one SVG element offers a `picture` of itself.
      const picture = element.firstChild.picture?.() ?? element.querySelector("svg");
      const href = URL.createObjectURL(await encode(standaloneSvg(picture, element)));
      html("a", { href, download: `${name.slice(0, 80)}.${format.toLowerCase()}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
    const label = `Download as ${format}`;
    return html("button", { type: "button", title: label, "aria-label": label, onclick }, format);
  };
  const formats = { SVG: (text) => new Blob([text], { type: "image/svg+xml" }), PNG: rasterised };
  return [html("div", { class: "downloads" }, Object.entries(formats).map(button))];
}

/** SVG text that needs no style sheet: the styles that `picture` has within `parent` are written out. */
function standaloneSvg(picture, parent) {
  const isDetached = !picture.isConnected;
  if (isDetached) parent.firstChild.append(picture);
  const copy = picture.cloneNode(true);
  const [originals, copies] = [picture, copy].map((root) => root.querySelectorAll("*"));
  const plain = hexColours();
  originals.forEach((original, index) => {
    const style = getComputedStyle(original);
    for (const name of ["class", "style", "href", "tabindex"]) copies[index].removeAttribute(name);
    for (const name of SAVED_STYLES) {
      const value = style.getPropertyValue(name);
      copies[index].setAttribute(name, /^(fill|stroke)$/.test(name) ? plain(value) : value);
    }
  });
  if (isDetached) picture.remove();
  const [width, height] = ["width", "height"].map(
    (side) => Math.ceil(picture[side].baseVal.value) + 2 * SAVED_MARGIN,
  );
  const fill = plain(getComputedStyle(parent).getPropertyValue("--card"));
  const file = svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    svg("rect", { width, height, fill }),
    svg("g", { transform: `translate(${SAVED_MARGIN} ${SAVED_MARGIN})` }, [...copy.childNodes]),
  );
  // XML allows no control characters, and a title may hold some.
  return new XMLSerializer().serializeToString(file).replace(/[\0-\x08\v\f\x0e-\x1f]/g, " ");
}

/** A converter of CSS colours to #rrggbb, since drawing programs know no color-mix() or oklch(). */
function hexColours() {
  const pixel = html("canvas").getContext("2d", { willReadFrequently: true });
  const known = new Map([["none", "none"]]);
  return (colour) => {
    if (!known.has(colour)) {
      pixel.clearRect(0, 0, 1, 1);
      pixel.fillStyle = colour;
      pixel.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = pixel.getImageData(0, 0, 1, 1).data;
      const digits = [red, green, blue].map((part) => part.toString(16).padStart(2, "0"));
      known.set(colour, alpha ? `#${digits.join("")}` : "none");
    }
    return known.get(colour);
  };
}

async function rasterised(text) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const [width, height] = [PNG_SCALE * image.width, PNG_SCALE * image.height];
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return new Promise((done) => canvas.toBlob(done));
}
