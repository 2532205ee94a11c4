// The map's regions and places, which describing/layout.py computed, and how they fall in a figure.

const { regions } = data.map;
const WHOLE_MAP = { level: -1, size: data.size.documents, parts: [] };
const PHONE_WIDTH = 560;
const TALLEST_MAP = 600;

for (const region of regions) {
  Object.assign(region, { parts: [], above: regions[region.parent] ?? WHOLE_MAP });
  region.above.parts.push(region);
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

const regionColour = ({ number, colour }) => (number < 0 ? "plain" : `c${colour}`);

/** Fits `region` to the width. On a phone the map is turned upright. */
function frameOf(region, width, upright) {
  const turned = ([x, y]) => (upright ? [-y, x] : [x, y]);
  const corners = (region.outline ?? region.parts.flatMap(({ outline }) => outline)).map(turned);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [
    -largest(corners.map((corner) => -corner[axis])),
    largest(corners.map((corner) => corner[axis])),
  ]);
  const scale = Math.min(width / (right - left), TALLEST_MAP / (bottom - top));
  const margin = (width - scale * (right - left)) / 2;
  const at = (point) => {
    const [x, y] = turned(point);
    return [margin + scale * (x - left), scale * (y - top)];
  };
  const height = scale * (bottom - top);
  return {
    width,
    height,
    spacing: Math.sqrt((0.6 * (width - 2 * margin) * height) / region.size),
    outline: (one) => one.outline.map(at),
    place: (place) => at([data.map.x[place], data.map.y[place]]),
  };
}

const sidesOf = (polygon) => polygon.map((corner, index) => [polygon.at(index - 1), corner]);

function centreOf(polygon) {
  const sides = sidesOf(polygon);
  const areas = sides.map(([[x0, y0], [x1, y1]]) => x0 * y1 - x1 * y0);
  const moment = (axis) => sum(sides.map(([from, to], i) => areas[i] * (from[axis] + to[axis])));
  return [0, 1].map((axis) => moment(axis) / (3 * sum(areas) || 1));
}

/** Whether a ray from the point crosses the outline an odd number of times. */
function holds(polygon, [x, y]) {
  const crosses = ([[x0, y0], [x1, y1]]) =>
    y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0);
  return sidesOf(polygon).filter(crosses).length % 2 === 1;
}
