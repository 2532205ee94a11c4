// The map's regions and places, which describing/layout.py computed, and how they fall in a figure.

const { regions } = data.map;
const WHOLE_MAP = { level: -1, size: 0, parts: [] };
const PHONE_WIDTH = 560;
const TALLEST_MAP = 600;

for (const region of regions) {
  Object.assign(region, { parts: [], above: regions[region.parent] ?? WHOLE_MAP });
  region.above.parts.push(region);
  if (region.above === WHOLE_MAP) WHOLE_MAP.size += region.size;
}

/** The first level beneath `region` that divides it, or nothing. */
function divisionOf(region) {
  if (region.parts.length === 1) return divisionOf(region.parts[0]);
  return region.parts;
}

const liesIn = (region, outer) => region === outer || (region.above && liesIn(region.above, outer));
const finestRegion = (place) => regions[data.map.finest[place]];

const UNPLACED = -2;
const regionMark = ({ number }) => (number >= 0 ? String(number) : number === UNPLACED ? "?" : "…");

/** The region that pools the smallest groups has a negative number too, and no page. */
function regionAddress({ number, level }) {
  if (number === UNPLACED && documents.standing) return address("unplaced");
  if (number < 0) return null;
  if (!hasCommunities) return topicAddress(number);
  return levels[level].has(number) ? communityAddress(number, level) : null;
}

/** The community that a region is or lies in. An area, and the unplaced documents, have none. */
function communityRegion(region) {
  if (region.level > data.level) return communityRegion(region.above);
  return region.level === data.level && region.number >= 0 ? region : undefined;
}

const isUnstable = ({ number, level }) => Boolean(levels[level]?.get(number)?.unstable);

const sizeText = (region, sizes) =>
  (filter.isOn ? `${whole(sizes.get(region) ?? 0)} of ` : "") +
  counted(region.size, data.sample ? "sampled document" : "document");

/** Fits `region` to the width, upright on a phone. Returns a function from a view to its frame. */
function framesOf(region, width, upright) {
  const turned = ([x, y]) => (upright ? [-y, x] : [x, y]);
  const corners = (region.outline ?? region.parts.flatMap(({ outline }) => outline)).map(turned);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [
    -largest(corners.map((corner) => -corner[axis])),
    largest(corners.map((corner) => corner[axis])),
  ]);
  const scale = Math.min(width / (right - left), TALLEST_MAP / (bottom - top));
  const margin = (width - scale * (right - left)) / 2;
  const height = scale * (bottom - top);
  return (view) => {
    const at = (point) => {
      const [x, y] = turned(point);
      return [
        view.x + view.zoom * (margin + scale * (x - left)),
        view.y + view.zoom * scale * (y - top),
      ];
    };
    return {
      width,
      height,
      zoom: view.zoom,
      spacing: view.zoom * Math.sqrt((0.6 * (width - 2 * margin) * height) / region.size),
      outline: (one) => one.outline.map(at),
      place: (place) => at([data.map.x[place], data.map.y[place]]),
      /** Whether the point is in view, or beyond it by at most that share of the frame. */
      shows: ([x, y], beyond = 0) =>
        Math.abs(x / width - 0.5) <= 0.5 + beyond && Math.abs(y / height - 0.5) <= 0.5 + beyond,
    };
  };
}

const sidesOf = (polygon) => polygon.map((corner, index) => [polygon.at(index - 1), corner]);

function centreOf(polygon) {
  const sides = sidesOf(polygon);
  const areas = sides.map(([[x0, y0], [x1, y1]]) => x0 * y1 - x1 * y0);
  const moment = (axis) => sum(sides.map(([from, to], i) => areas[i] * (from[axis] + to[axis])));
  return [0, 1].map((axis) => moment(axis) / (3 * sum(areas) || 1));
}

/** The part of a convex polygon that is in the frame (Sutherland and Hodgman 1974). */
function clipped(polygon, { width, height }) {
  const depths = [([x]) => x, ([x]) => width - x, ([, y]) => y, ([, y]) => height - y];
  const cut = (corners, depth) =>
    sidesOf(corners).flatMap(([from, to]) => {
      const share = depth(from) / (depth(from) - depth(to));
      const crossing = from.map((start, axis) => start + share * (to[axis] - start));
      const crosses = depth(from) < 0 !== depth(to) < 0;
      return [crosses && crossing, depth(to) >= 0 && to].filter(Boolean);
    });
  return depths.reduce(cut, polygon);
}

/** Whether a ray from the point crosses the outline an odd number of times. */
function holds(polygon, [x, y]) {
  const crosses = ([[x0, y0], [x1, y1]]) =>
    y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0);
  return sidesOf(polygon).filter(crosses).length % 2 === 1;
}
