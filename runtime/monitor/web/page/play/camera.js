// The part of the world that the field shows. It never shrinks, and grows smoothly, so that growth is not mistaken for
// motion.

/**
 * @typedef {object} Camera
 * @property {(at: number[]) => number[]} place From the world to pixels.
 * @property {number} scale The pixels that one of the world's units takes.
 * @property {number} radius The radius of an avatar, in pixels. No type states one, so it is a share of the world.
 */

const RADIUS_SHARE = 0.02;
const MIN_RADIUS = 7;
const MARGIN_SHARE = 0.055;
/** How far past the known world an entity may go before the view follows. It is then still inside the margin. */
const SLACK_SHARE = 0.03;
const EASE_MS = 250;

/** Left, bottom, right and top of where entities have been. */
let known = [Infinity, Infinity, -Infinity, -Infinity];
/** @type {number[] | undefined} */
let eased;
let easedAt = 0;

/** @param {number[][]} points Places to keep in view. */
export function keepInView(points) {
  for (const [x, y] of points) {
    const [left, bottom, right, top] = known;
    const slack = left > right ? 0 : Math.max(right - left, top - bottom) * SLACK_SHARE;
    const least = [Math.min(left, x + slack), Math.min(bottom, y + slack)];
    known = [...least, Math.max(right, x - slack), Math.max(top, y - slack)];
  }
}

/**
 * @param {number} width
 * @param {number} height
 * @param {number} now
 * @returns {Camera}
 */
export function updateCamera(width, height, now) {
  const share = 1 - Math.exp((easedAt - now) / EASE_MS);
  easedAt = now;
  if (known[0] <= known[2]) eased = (eased ?? known).map((edge, side) => edge + (known[side] - edge) * share);
  const [left, bottom, right, top] = eased ?? [0, 0, 0, 0];
  const span = Math.max(right - left, top - bottom) || 1;
  const margins = 2 * span * MARGIN_SHARE;
  const scale = Math.min(width / (right - left + margins), height / (top - bottom + margins));
  return {
    place: ([x, y]) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (bottom + top) / 2) * scale],
    scale,
    radius: Math.max(Math.min(span * scale, Math.max(width, height)) * RADIUS_SHARE, MIN_RADIUS),
  };
}
