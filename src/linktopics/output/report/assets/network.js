// Drawing a graph whose nodes are links to other views.

/**
 * A node has a `shape` of the given `radius` and `halfWidth`, an `href`, a `title` and a `className`.
 * An edge has `from`, `to`, `length`, `width` and `className`.
 */
function network({ nodes, edges, width, height: wanted, label, gap }) {
  const sizes = nodes.map((one) => ({
    width: 2 * one.halfWidth + gap,
    height: 2 * one.radius + gap,
  }));
  const { boxes: points, height } = layOut(sizes, edges, width, wanted);
  const paths = edges.map((edge) =>
    svg("path", {
      class: `edge ${edge.className}`,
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

function nodeMark({ shape, href, title, className }, { x, y }) {
  return svg(
    "a",
    { class: `node ${className}`, href },
    svg("title", null, title),
    svg("g", { transform: `translate(${x} ${y})` }, shape),
  );
}

function arc(from, to) {
  const bendX = (from.x + to.x) / 2 + 0.1 * (to.y - from.y);
  const bendY = (from.y + to.y) / 2 - 0.1 * (to.x - from.x);
  return `M${from.x} ${from.y}Q${bendX} ${bendY} ${to.x} ${to.y}`;
}
