// What is drawn over a picture. `at(x_mm, depth_mm)` gives a place on the surface.

import { INK } from "./surface.js";

const UNCLEAR_DASH = [2, 7];
const AUTOMATIC_DASH = [8, 5];

const curve = (at, wall, depths, keep = () => true) =>
  depths.map((depth, i) => (depth != null && keep(i) ? at(wall.x_mm[i], depth) : null));

const indicesWithin = (wall, { start_mm, end_mm }) =>
  [...wall.x_mm.keys()].filter((i) => wall.x_mm[i] >= start_mm && wall.x_mm[i] <= end_mm);

export function drawWall(surface, at, wall, width) {
  const { valid } = wall;
  const unclear = (i) => !valid[i] || valid[i - 1] === false || valid[i + 1] === false;
  for (const plaque of wall.plaques) drawPlaque(surface, at, wall, plaque);
  for (const [depths, ink] of [
    [wall.li_mm, INK.li],
    [wall.ma_mm, INK.ma],
  ]) {
    surface.stroke(curve(at, wall, depths, unclear), INK.quiet, width, UNCLEAR_DASH);
    surface.strokeWithRim(
      curve(at, wall, depths, (i) => valid[i]),
      ink,
      width,
    );
  }
  surface.strokeWithRim(curve(at, wall, wall.near_mm), INK.near, width);
}

// The result as it was before the reviewer's edits.
export function drawAutomatic(surface, at, wall) {
  for (const depths of [wall.li_mm, wall.ma_mm]) {
    surface.stroke(
      curve(at, wall, depths, (i) => wall.valid[i]),
      INK.text,
      1,
      AUTOMATIC_DASH,
    );
  }
}

function drawPlaque(surface, at, wall, plaque) {
  const inside = indicesWithin(wall, plaque);
  if (!inside.length) return;
  // Where a shadow hides MA there is no thickness to colour in.
  const top = inside.map((i) => at(wall.x_mm[i], wall.li_mm[i]));
  const bottom = inside.map((i) => at(wall.x_mm[i], wall[wall.valid[i] ? "ma_mm" : "li_mm"][i]));
  surface.shade([...top, ...bottom.reverse()], INK.plaque, 0.28);
  const middle = (top[0][0] + top.at(-1)[0]) / 2;
  const peak = Math.min(...top.map(([, y]) => y));
  surface.write("Plaque", [middle, peak - 0.8 * surface.rem], INK.plaque, "center", 1);
}

// A bracket under the wall, along the stretch that the beats are measured on.
export function drawSegment(surface, at, wall, segment, gap_mm) {
  const inside = indicesWithin(wall, segment);
  if (!inside.length) return;
  const under = (i, by_mm) => at(wall.x_mm[i], wall.ma_mm[i] + by_mm);
  const [first, last] = [inside[0], inside.at(-1)];
  const bracket = [
    under(first, gap_mm / 3),
    under(first, gap_mm),
    under(last, gap_mm),
    under(last, gap_mm / 3),
  ];
  surface.strokeWithRim(bracket, INK.text, 2);
}

// The operator's unfinished points or outline, and the keyboard's cross.
export function drawSketch(surface, at, { strokes, joined, cross }) {
  strokes.forEach((stroke, number) => {
    const ink = joined ? [INK.li, INK.ma][number] : INK.text;
    const points = stroke.map((point) => at(...point));
    if (joined) surface.stroke(points, ink, 2, [5, 4]);
    for (const point of points) {
      surface.dot(point, 5.5, "#000");
      surface.dot(point, 4, ink);
    }
  });
  if (!cross) return;
  const [x, y] = at(...cross);
  const arms = [[x - 14, y], [x + 14, y], null, [x, y - 14], [x, y + 14]];
  surface.strokeWithRim(arms, INK.text, 2);
}
