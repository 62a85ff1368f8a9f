// The part of the world that the map shows. It grows at once but seldom shrinks, so that its scale stays steady.

/** @typedef {{ left: number, right: number, bottom: number, top: number }} Box */
/** @typedef {Box & { scale: number }} View A box of the world, and the pixels that one of its units takes. */

const MARGIN = 0.15;
const MIN_MARGIN = 1;
const SHRINK_AFTER_MS = 20_000;
/** @type {Box} */
const NOWHERE = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };

let frame = NOWHERE;
/** Where entities have been since the frame last shrank. */
let explored = NOWHERE;
/** Where entities have been since the frame last had a chance to shrink. */
let visited = NOWHERE;
let visitedSince = performance.now();

/**
 * The view that keeps these points on a plot of that size, with one scale for both axes.
 * @param {number[][]} points
 * @param {number} width
 * @param {number} height
 * @returns {View}
 */
export function follow(points, width, height) {
  explored = points.reduce(including, explored);
  visited = points.reduce(including, visited);
  if (visited !== NOWHERE) reframe();
  const { left, right, bottom, top } = frame === NOWHERE ? padded(including(NOWHERE, [0, 0])) : frame;
  const scale = Math.min(width / (right - left), height / (top - bottom));
  const [x, y, across, up] = [(left + right) / 2, (bottom + top) / 2, width / scale / 2, height / scale / 2];
  return { left: x - across, right: x + across, bottom: y - up, top: y + up, scale };
}

/** Forgets where entities have been, for when the map changes to other coordinates. */
export function resetView() {
  frame = explored = visited = NOWHERE;
}

function reframe() {
  const { left, right, bottom, top } = explored;
  if (left < frame.left || right > frame.right || bottom < frame.bottom || top > frame.top) frame = padded(explored);
  if (performance.now() - visitedSince < SHRINK_AFTER_MS) return;
  if (span(padded(visited)) < span(frame) / 2) [frame, explored] = [padded(visited), visited];
  [visited, visitedSince] = [NOWHERE, performance.now()];
}

/**
 * @param {Box} box
 * @param {number[]} point
 * @returns {Box}
 */
function including({ left, right, bottom, top }, [x, y]) {
  return { left: Math.min(left, x), right: Math.max(right, x), bottom: Math.min(bottom, y), top: Math.max(top, y) };
}

/**
 * @param {Box} box
 * @returns {Box}
 */
function padded(box) {
  const margin = Math.max(span(box) * MARGIN, MIN_MARGIN);
  return { left: box.left - margin, right: box.right + margin, bottom: box.bottom - margin, top: box.top + margin };
}

/** @param {Box} box */
function span({ left, right, bottom, top }) {
  return Math.max(right - left, top - bottom);
}
