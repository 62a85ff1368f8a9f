// Entities where this node sees them. Nothing is smoothed, so the map shows what the module does.

/** @import { State, Store } from "./api.js" */
/** @import { Marker } from "./markers.js" */
/** @import { View } from "./viewport.js" */
/** @import { Zones } from "./zones.js" */
import { drawAxes, project, unproject } from "./axes.js";
import { clear, colour, strokeThrough } from "./canvas.js";
import { byId, element, setText } from "./dom.js";
import { setSearchText, searchText } from "./finder.js";
import { counted, whole } from "./format.js";
import { drawMarker, markersOf } from "./markers.js";
import { isListed } from "./stores.js";
import { follow, resetView } from "./viewport.js";
import { describeZoneAt, drawBorders, drawLabels, drawTints, zonesOf } from "./zones.js";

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
/** The coordinates that go across and up the map, for each plane. */
const AXES = { XY: [0, 1], XZ: [0, 2], YZ: [1, 2] };

const canvas = byId("map", HTMLCanvasElement);
const note = byId("map-note", HTMLElement);
const legend = byId("legend", HTMLUListElement);
const tooltip = byId("map-tooltip", HTMLElement);
const wholeWorld = byId("whole-world", HTMLInputElement);
const gridChoice = byId("grid", HTMLSelectElement);

/** @type {Map<string, number[][]>} */
let trails = new Map();
/** @type {{ dot: Dot, pixel: number[] }[]} */
let drawn = [];
/** @type {number[] | null} */
let pointer = null;
/** @type {Zones | null} */
let zones = null;
/** @type {View | null} */
let shownView = null;

canvas.addEventListener("pointermove", (event) => {
  pointer = [event.offsetX, event.offsetY];
  showTooltip();
});
canvas.addEventListener("pointerleave", () => {
  pointer = null;
  showTooltip();
});
canvas.addEventListener("click", (event) => setSearchText(nearest([event.offsetX, event.offsetY])?.id ?? ""));
gridChoice.addEventListener("change", () => {
  resetView();
  trails.clear();
});

export function wantsWholeWorld() {
  return wholeWorld.checked;
}

/** @param {State} state */
export function showMap(state) {
  byId("extent-choice", HTMLElement).hidden = !state.can_fetch_world;
  zones = chosenZones(state);
  const axes = AXES[zones?.grid.plane ?? "XY"];
  const placed = state.stores.filter((store) => store.fields.some((field) => field.kind === "Position"));
  const dots = placed.flatMap((store) => dotsOf(store, axes));
  const markers = markersOf(new Set(dots.map((dot) => dot.owner)));
  draw(dots, markers);
  showLegend(markers);
  showTooltip();
  const entities = placed.reduce((sum, store) => sum + store.entities, 0);
  const part = dots.length < entities ? `${whole(dots.length)} of ` : "";
  const extent = state.can_fetch_world && !wholeWorld.checked ? " on this server" : "";
  const summary = `${part}${counted(entities, "entity", "entities")}${extent}, by ${axes.map((axis) => "xyz"[axis]).join(" and ")} in world units`;
  setText(note, placed.length > 0 ? summary : "No store of this node has a Position field");
}

/**
 * The zones of one connector, which the user picks if several have some.
 * @param {State} state
 */
function chosenZones({ connectors, masters }) {
  const zoned = connectors.filter((connector) => connector.zones);
  const names = zoned.map(({ name }) => name);
  if (String([...gridChoice.options].map(({ value }) => value)) !== String(names)) {
    gridChoice.replaceChildren(...names.map((name) => new Option(name, name)));
  }
  byId("grid-choice", HTMLElement).hidden = zoned.length < 2;
  const chosen = zoned[gridChoice.selectedIndex];
  return chosen?.zones ? zonesOf(chosen.zones, masters.filter(({ connector }) => connector === chosen.name)) : null;
}

/** The grid's corners on the host, so that all its zones are in view. Other nodes follow only their entities. */
function gridCorners() {
  if (!zones?.servers.some((servers) => servers.length > 0)) return [];
  const { origin, area } = zones.grid;
  return [origin, [origin[0] + area[0], origin[1] + area[1]]].filter(isDrawable);
}

/** @param {number[]} point */
function isDrawable(point) {
  return point.every((part) => Number.isFinite(part) && Math.abs(part) <= MAX_COORDINATE);
}

/**
 * @param {Store} store
 * @param {number[]} axes
 * @returns {Dot[]}
 */
function dotsOf(store, axes) {
  const text = searchText();
  return store.points.flatMap(([id, owner, x, y], place) => {
    const position = [x, y, store.points_z[place]];
    const point = axes.map((axis) => position[axis]);
    const isFound = text !== "" && (owner === text || isListed(store.name, id));
    return isDrawable(point) ? [{ key: `${store.name} ${id}`, id, owner, point, isFound }] : [];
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
  const text = dot
    ? `${dot.id} · ${dot.owner} · (${dot.point.map((part) => part.toFixed(1)).join(", ")})`
    : pointer && zones && shownView && describeZoneAt(zones, unproject(shownView, pointer));
  tooltip.hidden = !text;
  canvas.style.cursor = dot ? "pointer" : "";
  if (!text || !pointer) return;
  setText(tooltip, text);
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
  const view = follow([...dots.map((dot) => dot.point), ...gridCorners()], width, height);
  shownView = view;
  if (zones) drawTints(surface, view, zones);
  drawAxes(surface, view);
  if (zones) drawBorders(surface, view, zones);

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
  ctx.globalAlpha = 1;
  if (zones) drawLabels(surface, view, zones);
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
