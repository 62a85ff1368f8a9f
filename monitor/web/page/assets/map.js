// Entities where this node sees them. Nothing is smoothed, so the map shows what the module does.

/** @import { Store } from "./api.js" */
/** @import { Marker } from "./markers.js" */
import { drawAxes, project } from "./axes.js";
import { clear, strokeThrough } from "./canvas.js";
import { byId, element, setText } from "./dom.js";
import { counted, whole } from "./format.js";
import { drawMarker, markersOf } from "./markers.js";
import { follow } from "./viewport.js";

/** @typedef {{ key: string, owner: string, point: number[] }} Dot */

const TRAIL_POINTS = 15;
/** With more entities than this, markers are small and leave no trail. */
const CROWD = 150;
const MOST_IN_LEGEND = 12;
/** Much farther out, floats are too coarse to draw a grid with. */
const FARTHEST = 1e12;

const canvas = byId("map", HTMLCanvasElement);
const note = byId("map-note", HTMLElement);
const legend = byId("legend", HTMLUListElement);

/** @type {Map<string, number[][]>} */
let trails = new Map();

/** @param {Store[]} stores */
export function showMap(stores) {
  const placed = stores.filter((store) => positionColumn(store) >= 0);
  const dots = placed.flatMap(dotsOf);
  const markers = markersOf(new Set(dots.map((dot) => dot.owner)));
  draw(dots, markers);
  showLegend(markers);
  const entities = placed.reduce((sum, store) => sum + store.entities, 0);
  const part = dots.length < entities ? `${whole(dots.length)} of ` : "";
  const summary = `${part}${counted(entities, "entity", "entities")}, by x and y in world units`;
  setText(note, placed.length > 0 ? summary : "No store of this node has a Position field");
}

/** @param {Store} store */
function positionColumn(store) {
  return store.fields.findIndex((field) => field.kind === "Position");
}

/**
 * @param {Store} store
 * @returns {Dot[]}
 */
function dotsOf(store) {
  const column = positionColumn(store);
  return store.rows.flatMap(({ id, owner, values }) => {
    const point = /** @type {number[]} */ (values[column]).slice(0, 2);
    const isDrawable = point.every((part) => Number.isFinite(part) && Math.abs(part) <= FARTHEST);
    return isDrawable ? [{ key: `${store.name} ${id}`, owner, point }] : [];
  });
}

/**
 * @param {Dot[]} dots
 * @param {Map<string, Marker>} markers
 */
function draw(dots, markers) {
  const surface = clear(canvas);
  const { pen, width, height } = surface;
  const view = follow(dots.map((dot) => dot.point), width, height);
  drawAxes(surface, view);

  const isCrowd = dots.length > CROWD;
  const lengthened = (/** @type {Dot} */ dot) => [...(trails.get(dot.key) ?? []), dot.point].slice(-TRAIL_POINTS);
  trails = new Map(isCrowd ? [] : dots.map((dot) => [dot.key, lengthened(dot)]));
  pen.lineWidth = 2;
  pen.lineJoin = pen.lineCap = "round";
  for (const { key, owner, point } of dots) {
    const marker = /** @type {Marker} */ (markers.get(owner));
    pen.strokeStyle = marker.fill;
    pen.globalAlpha = 0.35;
    strokeThrough(pen, (trails.get(key) ?? []).map((past) => project(view, past)));
    pen.globalAlpha = 1;
    drawMarker(pen, marker, project(view, point), isCrowd ? 2.5 : 5.5);
  }
}

/** @param {Map<string, Marker>} markers */
function showLegend(markers) {
  const listed = [...markers].slice(0, MOST_IN_LEGEND);
  const more = markers.size > listed.length ? [`and ${whole(markers.size - listed.length)} more`] : [];
  const contents = JSON.stringify([listed, more]);
  if (legend.dataset.contents === contents) return;
  legend.dataset.contents = contents;
  legend.replaceChildren();
  for (const [owner, marker] of listed) {
    const swatch = element("canvas");
    legend.append(element("li", {}, swatch, owner));
    const { pen, width, height } = clear(swatch);
    drawMarker(pen, marker, [width / 2, height / 2], 5);
  }
  legend.append(...more.map((text) => element("li", {}, text)));
}
