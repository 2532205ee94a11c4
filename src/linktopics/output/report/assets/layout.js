// Placing the nodes of a small graph. The same graph and size always give the same picture.

/** Shortest paths (Floyd and Warshall). Separate pieces are put a little apart. */
function pathLengths(count, springs) {
  const table = range(count).map(() => new Float32Array(count).fill(Infinity));
  for (const { from, to, length = 1 } of springs) {
    table[from][to] = table[to][from] = Math.min(table[from][to], length);
  }
  for (let via = 0; via < count; via++) {
    for (const own of table) {
      if (own[via] === Infinity) continue;
      for (let to = 0; to < count; to++) own[to] = Math.min(own[to], own[via] + table[via][to]);
    }
  }
  const finite = table.flatMap((own) => [...own].filter(Number.isFinite));
  const apart = 1.5 + (finite.length ? sum(finite) / finite.length : 0);
  return table.map((own) => own.map((length) => (length === Infinity ? apart : length)));
}

/** Points as far apart as the table says, by stochastic gradient descent on the stress. */
function stressLayout(table) {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const points = table.map(() => ({ x: random(), y: random() }));
  const pairs = table.flatMap((own, i) => range(i).map((j) => [points[i], points[j], own[j]]));
  const rounds = 40;
  const firstStep = largest(pairs.map((pair) => pair[2])) ** 2;
  for (let round = 0; round < rounds; round++) {
    const step = firstStep * (0.05 / firstStep) ** (round / (rounds - 1));
    for (let left = pairs.length; left > 0; left--) {
      const pick = Math.floor(random() * left);
      const [one, other, length] = pairs[pick];
      [pairs[pick], pairs[left - 1]] = [pairs[left - 1], pairs[pick]];
      const [dx, dy] = [one.x - other.x, one.y - other.y];
      const distance = Math.hypot(dx, dy) || 1e-6;
      const pull = (Math.min(step / length ** 2, 1) * (distance - length)) / (2 * distance);
      one.x -= pull * dx;
      one.y -= pull * dy;
      other.x += pull * dx;
      other.y += pull * dy;
    }
  }
  return points;
}

/** Turn the points so that their long axis lies along the frame's. */
function turn(points, upright) {
  const mean = (of) => sum(points.map(of)) / points.length;
  const [x0, y0] = [mean((p) => p.x), mean((p) => p.y)];
  const skew = mean((p) => 2 * (p.x - x0) * (p.y - y0));
  const stretch = mean((p) => (p.x - x0) ** 2 - (p.y - y0) ** 2);
  const angle = Math.atan2(skew, stretch) / 2 + (upright ? Math.PI / 2 : 0);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return points.map(({ x, y }) => ({ x: x * cos + y * sin, y: y * cos - x * sin }));
}

/** Coordinates from 0 to 1, drawn part of the way towards even spacing to open up dense spots. */
function spread(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (high - low < 1e-6) return values.map(() => 0.5);
  const sorted = [...values].sort((one, other) => one - other);
  const even = (value) => sorted.indexOf(value) / (values.length - 1);
  return values.map((value) => (0.4 * (value - low)) / (high - low) + 0.6 * even(value));
}

/** Push overlapping boxes apart, inside the frame. Returns whether they all came free. */
function separate(boxes, width, height) {
  for (let round = 0; round < 300; round++) {
    let moved = false;
    boxes.forEach((one, index) => {
      for (const other of boxes.slice(0, index)) {
        const [dx, dy] = [one.x - other.x, one.y - other.y];
        const overlapX = (one.width + other.width) / 2 - Math.abs(dx);
        const overlapY = (one.height + other.height) / 2 - Math.abs(dy);
        if (overlapX <= 0.5 || overlapY <= 0.5) continue;
        // Mostly the short way out; the other way now and then frees a row jammed in the frame.
        const sideways = overlapX < overlapY !== (round % 40 === 39 && round < 200);
        const [axis, overlap, side] = sideways ? ["x", overlapX, dx] : ["y", overlapY, dy];
        const push = (side < 0 ? -0.55 : 0.55) * overlap;
        one[axis] += push;
        other[axis] -= push;
        moved = true;
      }
    });
    for (const box of boxes) {
      box.x = clamp(box.x, box.width / 2, width - box.width / 2);
      box.y = clamp(box.y, box.height / 2, height - box.height / 2);
    }
    if (!moved) return true;
  }
  return false;
}

/**
 * Centres for boxes of the given {width, height}, joined by springs of {from, to, length}.
 * The frame grows taller if they do not fit.
 */
function layOut(sizes, springs, width, wantedHeight) {
  const points = turn(stressLayout(pathLengths(sizes.length, springs)), wantedHeight > width);
  const [xs, ys] = [spread(points.map((p) => p.x)), spread(points.map((p) => p.y))];
  // A few nodes keep to the middle instead of flying to the corners.
  const reach = Math.min(1, 0.3 + sizes.length / 16);
  const place = (share, size, frame) => frame / 2 + (share - 0.5) * reach * (frame - size);
  for (let height = wantedHeight; ; height *= 1.15) {
    const boxes = sizes.map((size, index) => ({
      ...size,
      x: place(xs[index], size.width, width),
      y: place(ys[index], size.height, height),
    }));
    if (separate(boxes, width, height) || height > 2 * wantedHeight) return { boxes, height };
  }
}
