// The map's grid, labelled in world units.

/** @import { Surface } from "./canvas.js" */
/** @import { View } from "./viewport.js" */
import { colour, strokeThrough } from "./canvas.js";
import { roundUp } from "./format.js";

const MIN_SPACING = 56;
/** Labels this near to the corner would run into those of the other axis. */
const CORNER = 28;

/**
 * Where a point of the world is on the canvas. The world's y goes up.
 * @param {View} view
 * @param {number[]} point
 */
export function project({ left, top, scale }, [x, y]) {
  return [(x - left) * scale, (top - y) * scale];
}

/**
 * The inverse of `project`.
 * @param {View} view
 * @param {number[]} pixel
 */
export function unproject({ left, top, scale }, [x, y]) {
  return [left + x / scale, top - y / scale];
}

/**
 * @param {Surface} surface
 * @param {View} view
 */
export function drawAxes({ ctx, width, height }, view) {
  const step = roundUp(MIN_SPACING / view.scale);
  ctx.strokeStyle = colour("line");
  ctx.fillStyle = colour("muted");
  ctx.strokeRect(0.5, 0.5, width - 1, height - 1);
  for (const worldX of multiples(step, view.left, view.right)) {
    const x = Math.round(project(view, [worldX, 0])[0]) + 0.5;
    strokeThrough(ctx, [[x, 0], [x, height]]);
    if (x > CORNER && x < width - CORNER) ctx.fillText(label(worldX), x + 4, height - 6);
  }
  for (const worldY of multiples(step, view.bottom, view.top)) {
    const y = Math.round(project(view, [0, worldY])[1]) + 0.5;
    strokeThrough(ctx, [[0, y], [width, y]]);
    if (y > CORNER && y < height - CORNER) ctx.fillText(label(worldY), 6, y - 4);
  }
}

/**
 * @param {number} step
 * @param {number} from
 * @param {number} to
 */
function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, place) => (first + place) * step);
}

/** @param {number} coordinate */
function label(coordinate) {
  return Math.abs(coordinate) < 1e7 ? String(Number(coordinate.toPrecision(12))) : coordinate.toExponential(2);
}
