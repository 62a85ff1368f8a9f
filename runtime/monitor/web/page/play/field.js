// Draws the field. It never smooths or predicts, because the page is there to show what the modules do.

/** @import { Layer } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Surface } from "../assets/canvas.js" */
import { colour, strokeThrough } from "../assets/canvas.js";
import { byId } from "../assets/dom.js";
import { roundUp } from "../assets/format.js";
import { updateCamera, keepInView } from "./camera.js";
import { avatarsOf, drawFigures, drawGhosts } from "./figures.js";
import { drawLabels } from "./labels.js";
import { drawVerdicts } from "./verdicts.js";

const MIN_GRID_PIXELS = 40;

const canvas = byId("field", HTMLCanvasElement);

/**
 * @param {Layer[]} layers
 * @param {number[][][]} walls
 * @param {number} now
 */
export function drawField(layers, walls, now) {
  const surface = clearField();
  if (surface.width === 0 || surface.height === 0) return;
  const avatars = avatarsOf(layers);
  // The avatars go on top.
  const drawn = [...layers.filter((layer) => layer.has_positions && layer !== avatars), ...(avatars ? [avatars] : [])];
  for (const layer of drawn) keepInView(layer.truth.map((figure) => figure.at));
  const camera = updateCamera(surface.width, surface.height, now);
  drawGrid(surface, camera);
  drawWalls(surface, camera, walls);
  // Limits an avatar's size by that of a wall's cell, so that it looks as if it fits through a door.
  if (walls.length > 0) camera.radius = Math.min(camera.radius, (walls[0][1][1] - walls[0][0][1]) * camera.scale * 0.6);
  for (const layer of drawn) {
    drawGhosts(surface.ctx, camera, layer, layer === avatars);
    drawFigures(surface.ctx, camera, layer, layer === avatars);
  }
  drawLabels(surface, camera, drawn, avatars);
  drawVerdicts(surface, camera, now);
}

/**
 * Empties the canvas. Its bitmap is made anew only when its size changes, which would be too slow for every frame.
 * @returns {Surface}
 */
function clearField() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const ctx = canvas.getContext("2d");
  if (ctx === null) throw new Error("this browser cannot draw on a canvas");
  ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  ctx.clearRect(0, 0, width, height);
  ctx.textAlign = "center";
  ctx.textBaseline = "middle";
  return { ctx, width, height };
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 */
function drawGrid({ ctx, width, height }, { place, scale }) {
  const step = roundUp(MIN_GRID_PIXELS / scale) * scale;
  const [left, top] = place([0, 0]).map((origin) => origin % step);
  ctx.strokeStyle = colour("line");
  ctx.lineWidth = 1;
  for (let x = left; x < width; x += step) strokeThrough(ctx, [[x, 0], [x, height]]);
  for (let y = top; y < height; y += step) strokeThrough(ctx, [[0, y], [width, y]]);
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {number[][][]} walls
 */
function drawWalls({ ctx }, { place }, walls) {
  ctx.beginPath();
  for (const [[left, bottom], [right, top]] of walls.map((corners) => corners.map(place))) {
    ctx.rect(left, top, right - left, bottom - top);
  }
  ctx.fillStyle = colour("edge");
  ctx.globalAlpha = 0.55;
  ctx.fill();
  ctx.globalAlpha = 1;
}
