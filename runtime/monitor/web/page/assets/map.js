// Entities where this node sees them. Nothing is smoothed, so the map shows what the module does.

/** @import { Store } from "./api.js" */
/** @import { Marker } from "./markers.js" */
import { drawAxes, project } from "./axes.js";
import { clear, colour, strokeThrough } from "./canvas.js";
import { byId, element, setText } from "./dom.js";
import { setSearchText, searchText } from "./finder.js";
import { counted, whole } from "./format.js";
import { drawMarker, markersOf } from "./markers.js";
import { isListed } from "./stores.js";
import { follow } from "./viewport.js";

/** @typedef {{ key: string, id: string, owner: string, point: number[], isFound: boolean }} Dot */

const TRAIL_POINTS = 15;
/** With more entities than this, markers are small and leave no trail. */
const CROWD = 150;
const MAX_RINGED = 10;
const RING_RADIUS = 12;
const MAX_IN_LEGEND = 12;
/** How near to an entity, in pixels, the pointer must be. A finger needs this much. */
const REACH = 20;
/** Much farther out, floats are too coarse to draw a grid with. */
const MAX_COORDINATE = 1e12;

const canvas = byId("map", HTMLCanvasElement);
const note = byId("map-note", HTMLElement);
const legend = byId("legend", HTMLUListElement);
const tooltip = byId("map-tooltip", HTMLElement);

/** @type {Map<string, number[][]>} */
let trails = new Map();
/** @type {{ dot: Dot, pixel: number[] }[]} */
let drawn = [];
/** @type {number[] | null} */
let pointer = null;

canvas.addEventListener("pointermove", (event) => {
  pointer = [event.offsetX, event.offsetY];
  showTooltip();
});
canvas.addEventListener("pointerleave", () => {
  pointer = null;
  showTooltip();
});
canvas.addEventListener("click", (event) => setSearchText(nearest([event.offsetX, event.offsetY])?.id ?? ""));

/** @param {Store[]} stores */
export function showMap(stores) {
  const placed = stores.filter((store) => store.fields.some((field) => field.kind === "Position"));
  const dots = placed.flatMap(dotsOf);
  const markers = markersOf(new Set(dots.map((dot) => dot.owner)));
  draw(dots, markers);
  showLegend(markers);
  showTooltip();
  const entities = placed.reduce((sum, store) => sum + store.entities, 0);
  const part = dots.length < entities ? `${whole(dots.length)} of ` : "";
  const summary = `${part}${counted(entities, "entity", "entities")}, by x and y in world units`;
  setText(note, placed.length > 0 ? summary : "No store of this node has a Position field");
}

/**
 * @param {Store} store
 * @returns {Dot[]}
 */
function dotsOf(store) {
  const text = searchText();
  return store.points.flatMap(([id, owner, ...point]) => {
    const isDrawable = point.every((part) => Number.isFinite(part) && Math.abs(part) <= MAX_COORDINATE);
    const isFound = text !== "" && (owner === text || isListed(store.name, id));
    return isDrawable ? [{ key: `${store.name} ${id}`, id, owner, point, isFound }] : [];
  });
}

/** @param {number[]} pixel */
function nearest([x, y]) {
  /** @type {Dot | undefined} */
  let found;
  let least = REACH;
  for (const { dot, pixel } of drawn) {
    // In a crowd, a pointer inside the ring selects the entity that the search found, and not a faded neighbour.
    const distance = Math.hypot(pixel[0] - x, pixel[1] - y) - (dot.isFound ? RING_RADIUS : 0);
    if (distance < least) [found, least] = [dot, distance];
  }
  return found;
}

function showTooltip() {
  const dot = pointer && nearest(pointer);
  tooltip.hidden = !dot;
  canvas.style.cursor = dot ? "pointer" : "";
  if (!dot || !pointer) return;
  setText(tooltip, `${dot.id} · ${dot.owner} · (${dot.point.map((part) => part.toFixed(1)).join(", ")})`);
  tooltip.style.left = `${Math.max(Math.min(pointer[0] + 12, canvas.clientWidth - tooltip.offsetWidth), 0)}px`;
  tooltip.style.top = `${pointer[1] + (pointer[1] < 40 ? 20 : -36)}px`;
}

/**
 * @param {Dot[]} dots
 * @param {Map<string, Marker>} markers
 */
function draw(dots, markers) {
  const surface = clear(canvas);
  const { ctx, width, height } = surface;
  const view = follow(dots.map((dot) => dot.point), width, height);
  drawAxes(surface, view);

  const isCrowd = dots.length > CROWD;
  const lengthened = (/** @type {Dot} */ dot) => [...(trails.get(dot.key) ?? []), dot.point].slice(-TRAIL_POINTS);
  trails = new Map(isCrowd ? [] : dots.map((dot) => [dot.key, lengthened(dot)]));
  ctx.lineWidth = 2;
  ctx.lineJoin = ctx.lineCap = "round";
  const found = dots.filter((dot) => dot.isFound);
  drawn = [...dots.filter((dot) => !dot.isFound), ...found].map((dot) => ({ dot, pixel: project(view, dot.point) }));
  const ink = colour("ink");
  for (const { dot, pixel } of drawn) {
    const marker = /** @type {Marker} */ (markers.get(dot.owner));
    const opacity = found.length === 0 || dot.isFound ? 1 : 0.2;
    ctx.strokeStyle = marker.fill;
    ctx.globalAlpha = 0.35 * opacity;
    strokeThrough(ctx, (trails.get(dot.key) ?? []).map((past) => project(view, past)));
    ctx.globalAlpha = opacity;
    drawMarker(ctx, marker, pixel, (dot.isFound ? found.length > CROWD : isCrowd) ? 2.5 : 5.5);
    if (dot.isFound && found.length <= MAX_RINGED) {
      ctx.strokeStyle = ink;
      ctx.beginPath();
      ctx.arc(pixel[0], pixel[1], RING_RADIUS, 0, 2 * Math.PI);
      ctx.stroke();
    }
  }
}

/** @param {Map<string, Marker>} markers */
function showLegend(markers) {
  const listed = [...markers].slice(0, MAX_IN_LEGEND);
  const more = markers.size > listed.length ? [`and ${whole(markers.size - listed.length)} more`] : [];
  const contents = JSON.stringify([listed, more]);
  if (legend.dataset.contents === contents) return;
  legend.dataset.contents = contents;
  legend.replaceChildren();
  for (const [owner, marker] of listed) {
    const swatch = element("canvas");
    const onclick = () => setSearchText(searchText() === owner ? "" : owner);
    legend.append(element("li", {}, swatch, element("button", { className: "plain", title: "Find its entities", onclick }, owner)));
    const { ctx, width, height } = clear(swatch);
    drawMarker(ctx, marker, [width / 2, height / 2], 5);
  }
  legend.append(...more.map((text) => element("li", {}, text)));
}
