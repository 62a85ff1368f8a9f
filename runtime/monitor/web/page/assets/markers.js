// Each owner's marker. Shape changes along with colour, so that colour is never the only difference.

import { colour } from "./canvas.js";
import { assignSlots } from "./slots.js";

/** @typedef {{ fill: string, shape: Path2D }} Marker */

const COLOURS = 7;
const SHAPES = [
  "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0 -2 0",
  "M-.9 -.9h1.8v1.8h-1.8z",
  "M0 -1.25L1.2 .9H-1.2z",
  "M0 -1.25L1.25 0L0 1.25L-1.25 0z",
  "M-.4 -1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z",
].map((outline) => new Path2D(outline));

/** @type {Map<string, number>} */
const slots = new Map();

/**
 * A marker for each owner. An owner keeps its marker for as long as it has an entity.
 * @param {Set<string>} owners
 * @returns {Map<string, Marker>}
 */
export function markersOf(owners) {
  assignSlots(slots, owners);
  const fills = Array.from({ length: COLOURS }, (_, place) => colour(`owner-${place}`));
  const marker = (/** @type {number} */ slot) => ({ fill: fills[slot % COLOURS], shape: SHAPES[slot % SHAPES.length] });
  return new Map([...slots].map(([owner, slot]) => [owner, marker(slot)]));
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Marker} marker
 * @param {number[]} centre
 * @param {number} radius
 */
export function drawMarker(ctx, { fill, shape }, [x, y], radius) {
  ctx.save();
  ctx.translate(x, y);
  ctx.scale(radius, radius);
  ctx.fillStyle = fill;
  ctx.fill(shape);
  ctx.restore();
}
