// Each owner's marker. Shape changes along with colour, so that colour is never the only difference.

import { colour } from "./canvas.js";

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
const seats = new Map();

/**
 * A marker for each owner. An owner keeps its own for as long as it has an entity.
 * @param {Set<string>} owners
 * @returns {Map<string, Marker>}
 */
export function markersOf(owners) {
  for (const owner of seats.keys()) {
    if (!owners.has(owner)) seats.delete(owner);
  }
  const taken = new Set(seats.values());
  let free = 0;
  for (const owner of owners) {
    while (taken.has(free)) free += 1;
    if (!seats.has(owner)) seats.set(owner, free++);
  }
  const fills = Array.from({ length: COLOURS }, (_, place) => colour(`owner-${place}`));
  const marker = (/** @type {number} */ seat) => ({ fill: fills[seat % COLOURS], shape: SHAPES[seat % SHAPES.length] });
  return new Map([...seats].map(([owner, seat]) => [owner, marker(seat)]));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Marker} marker
 * @param {number[]} centre
 * @param {number} radius
 */
export function drawMarker(pen, { fill, shape }, [x, y], radius) {
  pen.save();
  pen.translate(x, y);
  pen.scale(radius, radius);
  pen.fillStyle = fill;
  pen.fill(shape);
  pen.restore();
}
