// A connector's zones on the map, tinted by their servers and labelled with them.

/** @import { Grid, Master } from "./api.js" */
/** @import { Surface } from "./canvas.js" */
/** @import { View } from "./viewport.js" */
import { project } from "./axes.js";
import { colour, strokeThrough } from "./canvas.js";
import { counted, rate } from "./format.js";
import { edges, fringeZone, zoneAt } from "./grid.js";
import { tintOf } from "./tints.js";

/** @typedef {{ grid: Grid, servers: Master[][] }} Zones Each zone's servers, which only the host knows. */

const TINT_OPACITY = 0.2;
const FRINGE_OPACITY = 0.4;
const STRIPE_WIDTH = 12;
/** Borders that are closer than this many pixels would hide the tints. */
const MIN_BORDER_SPACING = 8;
const LINE_HEIGHT = 14;
const LABEL_INSET = 5;
const MAX_IN_TOOLTIP = 2;

/**
 * @param {Grid} grid
 * @param {Master[]} masters Those of the grid's connector.
 * @returns {Zones}
 */
export function zonesOf(grid, masters) {
  const servers = Array.from({ length: fringeZone(grid) + 1 }, () => /** @type {Master[]} */ ([]));
  for (const master of masters) {
    for (const zone of master.zones) servers[zone]?.push(master);
  }
  return { grid, servers };
}

/**
 * The zone at a point and its servers, for a tooltip.
 * @param {Zones} zones
 * @param {number[]} point
 */
export function describeZoneAt({ grid, servers }, point) {
  const zone = zoneAt(grid, point);
  const named = servers[zone].length > MAX_IN_TOOLTIP ? [counted(servers[zone].length, "server")] : servers[zone].map(withLoad);
  return [zone === fringeZone(grid) ? "Fringe" : `Zone ${zone}`, ...named].join(" · ");
}

/**
 * @param {Surface} surface
 * @param {View} view
 * @param {Zones} zones
 */
export function drawTints(surface, view, { grid, servers }) {
  const { ctx, width, height } = surface;
  const [xs, ys] = pixelEdges(surface, view, grid);
  // The outer zones extend without end.
  [xs[0], xs[grid.columns], ys[0], ys[grid.rows]] = [0, width, height, 0];
  ctx.save();
  ctx.globalAlpha = TINT_OPACITY;
  for (let zone = 0; zone < fringeZone(grid); zone += 1) {
    fillZone(ctx, servers[zone], cellBox(xs, ys, zone));
  }
  if (grid.fringe > 0) {
    // The fringe is at least two pixels wide on each side, so that its border line does not cover it.
    const reach = Math.min(Math.max(grid.fringe * view.scale, 2), width + height);
    ctx.beginPath();
    for (const x of spacedBorders(xs, grid.area[0] * view.scale)) ctx.rect(x - reach, 0, 2 * reach, height);
    for (const y of spacedBorders(ys, grid.area[1] * view.scale)) ctx.rect(0, y - reach, width, 2 * reach);
    ctx.clip();
    ctx.clearRect(0, 0, width, height);
    ctx.globalAlpha = FRINGE_OPACITY;
    const [server] = servers[fringeZone(grid)];
    ctx.fillStyle = server ? tintOf(server) : colour("edge");
    ctx.fillRect(0, 0, width, height);
  }
  ctx.restore();
}

/**
 * @param {Surface} surface
 * @param {View} view
 * @param {Zones} zones
 */
export function drawBorders(surface, view, { grid }) {
  const { ctx, width, height } = surface;
  const [xs, ys] = pixelEdges(surface, view, grid);
  ctx.save();
  ctx.strokeStyle = colour("muted");
  for (const x of spacedBorders(xs, grid.area[0] * view.scale)) strokeThrough(ctx, [[x + 0.5, 0], [x + 0.5, height]]);
  for (const y of spacedBorders(ys, grid.area[1] * view.scale)) strokeThrough(ctx, [[0, y + 0.5], [width, y + 0.5]]);
  // The outline of `area` is dashed, since it is not a border.
  ctx.setLineDash([3, 4]);
  ctx.strokeRect(xs[0] + 0.5, ys[0] + 0.5, xs[grid.columns] - xs[0], ys[grid.rows] - ys[0]);
  ctx.restore();
}

/**
 * Gives each zone the longest label that fits in it.
 * @param {Surface} surface
 * @param {View} view
 * @param {Zones} zones
 */
export function drawLabels(surface, view, { grid, servers }) {
  const { ctx } = surface;
  const [xs, ys] = pixelEdges(surface, view, grid);
  const fringe = grid.fringe * view.scale;
  ctx.save();
  ctx.fillStyle = colour("ink");
  ctx.textBaseline = "top";
  // An outline in the background's colour keeps a label readable over a crowd.
  [ctx.strokeStyle, ctx.lineWidth, ctx.lineJoin] = [colour("card"), 4, "round"];
  const write = (/** @type {string} */ text, /** @type {number} */ x, /** @type {number} */ y) => {
    ctx.strokeText(text, x, y);
    ctx.fillText(text, x, y);
  };
  for (let zone = 0; zone < fringeZone(grid); zone += 1) {
    const [x, y, width, height] = cellBox(xs, ys, zone);
    const inset = fringe + LABEL_INSET;
    const [across, down] = [width - fringe - inset, height - fringe - inset];
    if (Math.min(across, down) < LINE_HEIGHT) continue;
    const fits = (/** @type {string[]} */ lines) =>
      lines.length * LINE_HEIGHT <= down && lines.every((line) => ctx.measureText(line).width < across);
    labels(zone, servers[zone]).find(fits)?.forEach((line, place) => write(line, x + inset, y + inset + place * LINE_HEIGHT));
  }
  // The fringe is too narrow for a label, so its label is at the top of the map.
  const [server] = servers[fringeZone(grid)];
  if (server) write(`Fringe: ${withLoad(server)}`, LABEL_INSET + 1, LABEL_INSET + 1);
  ctx.restore();
}

/**
 * A zone's possible labels, as lines, from the fullest to the shortest.
 * @param {number} zone
 * @param {Master[]} servers
 */
function labels(zone, servers) {
  const title = `Zone ${zone}`;
  const stacked = servers.flatMap(({ name, load }) => [name, rate(load)]);
  const shorter = servers.length > 1 ? [[title, counted(servers.length, "server")]] : servers.map(() => stacked);
  return [[title, ...servers.map(withLoad)], [title, ...stacked], ...shorter, [String(zone)]];
}

/** @param {Master} server */
function withLoad({ name, load }) {
  return `${name} ${rate(load)}`;
}

/**
 * Fills a box with its server's tint, or with diagonal stripes if several servers share it.
 * @param {CanvasRenderingContext2D} ctx
 * @param {Master[]} servers
 * @param {number[]} box
 */
function fillZone(ctx, servers, [x, y, width, height]) {
  if (servers.length === 0 || width <= 0 || height <= 0) return;
  if (servers.length === 1) {
    ctx.fillStyle = tintOf(servers[0]);
    ctx.fillRect(x, y, width, height);
    return;
  }
  ctx.save();
  ctx.beginPath();
  ctx.rect(x, y, width, height);
  ctx.clip();
  ctx.lineWidth = STRIPE_WIDTH;
  ctx.lineCap = "square";
  const step = STRIPE_WIDTH * Math.SQRT2;
  for (let stripe = 0; (stripe - 1) * step < width + height; stripe += 1) {
    ctx.strokeStyle = tintOf(servers[stripe % servers.length]);
    strokeThrough(ctx, [[x + stripe * step, y], [x + stripe * step - height, y + height]]);
  }
  ctx.restore();
}

/**
 * The edges of the columns and the rows in whole pixels, held just outside the canvas so that drawing stays bounded.
 * @param {Surface} surface
 * @param {View} view
 * @param {Grid} grid
 */
function pixelEdges({ width, height }, view, grid) {
  return [width, height].map((size, axis) => {
    const slack = grid.fringe * view.scale + 3;
    const pixel = (/** @type {number} */ at) => Math.round(project(view, [at, at])[axis]);
    return edges(grid, axis).map((at) => Math.min(Math.max(pixel(at), -slack), size + slack));
  });
}

/**
 * The borders between the columns or the rows, or none if they are too close to draw.
 * @param {number[]} pixels Their edges.
 * @param {number} length The grid's size along that axis, in pixels.
 */
function spacedBorders(pixels, length) {
  return length / (pixels.length - 1) < MIN_BORDER_SPACING ? [] : pixels.slice(1, -1);
}

/**
 * A cell's left, top, width and height. Rows go up, and pixels go down.
 * @param {number[]} xs
 * @param {number[]} ys
 * @param {number} zone
 */
function cellBox(xs, ys, zone) {
  const [column, row] = [zone % (xs.length - 1), Math.floor(zone / (xs.length - 1))];
  return [xs[column], ys[row + 1], xs[column + 1] - xs[column], ys[row] - ys[row + 1]];
}
