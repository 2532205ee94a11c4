// Drawing a graph whose nodes are links to other views.

const LINE_HEIGHT = 14;

/**
 * A node has a `shape` of the given `radius` (and `halfWidth`, if it is wider than tall), the
 * `lines` of a caption to go under it, and an `href`, `title` and `className`.
 * An edge has `from`, `to`, `width` and `className`. `springs` lay it out, by default the edges.
 */
function network({ nodes, edges, springs = edges, width, height: wanted, label, gap = 6 }) {
  const sizes = nodes.map((node) => nodeSize(node, gap));
  const { boxes, height } = layOut(sizes, springs, width, wanted);
  const points = boxes.map(({ x, y }, index) => ({
    x,
    y: y - (nodes[index].lines.length * LINE_HEIGHT) / 2,
  }));
  const paths = edges.map((edge) =>
    svg("path", {
      class: `edge ${edge.className ?? ""}`,
      "stroke-width": edge.width,
      d: arc(points[edge.from], points[edge.to]),
    }),
  );
  const marks = nodes.map((node, index) => nodeMark(node, points[index]));
  const picture = svg("svg", { width, height, role: "group", "aria-label": label }, paths, marks);

  const pick = (index) => {
    const touches = (edge) => edge.from === index || edge.to === index;
    const near = new Set([index, ...edges.filter(touches).flatMap(({ from, to }) => [from, to])]);
    picture.classList.toggle("picking", index !== null);
    marks.forEach((mark, own) => mark.classList.toggle("near", near.has(own)));
    paths.forEach((path, own) => path.classList.toggle("near", touches(edges[own])));
  };
  marks.forEach((mark, index) => {
    for (const event of ["pointerenter", "focus"]) mark.addEventListener(event, () => pick(index));
    for (const event of ["pointerleave", "blur"]) mark.addEventListener(event, () => pick(null));
  });
  return picture;
}

function nodeSize({ radius, halfWidth = radius, lines }, gap) {
  return {
    width: Math.max(2 * halfWidth, ...lines.map(textWidth)) + gap,
    height: 2 * radius + lines.length * LINE_HEIGHT + gap,
  };
}

function nodeMark({ shape, radius, lines, href, title, className = "", listed }, { x, y }) {
  const caption = (line, number) =>
    svg(
      "text",
      {
        class: number > 0 ? "quiet" : lines.length > 1 && "strong",
        y: radius + LINE_HEIGHT * (number + 1) - 1,
      },
      line,
    );
  // A node that is also in a list on the page is no second stop for the Tab key.
  return svg(
    "a",
    { class: `node ${className}`, href, tabindex: listed && -1 },
    svg("title", null, title),
    svg("g", { transform: `translate(${x} ${y})` }, shape, lines.map(caption)),
  );
}

function arc(from, to) {
  const bendX = (from.x + to.x) / 2 + 0.1 * (to.y - from.y);
  const bendY = (from.y + to.y) / 2 - 0.1 * (to.x - from.x);
  return `M${from.x} ${from.y}Q${bendX} ${bendY} ${to.x} ${to.y}`;
}
