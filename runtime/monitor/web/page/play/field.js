// Draws the field. It never smooths or predicts: that is the modules' work, and it is theirs that is on show.

/** @import { Layer } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Surface } from "../assets/canvas.js" */
import { colour, strokeThrough } from "../assets/canvas.js";
import { byId } from "../assets/dom.js";
import { roundUp } from "../assets/format.js";
import { aim, expect } from "./camera.js";
import { avatarsOf, drawFigures, drawGhosts } from "./figures.js";
import { drawLabels } from "./labels.js";
import { drawVerdicts } from "./verdicts.js";

const LEAST_GRID_PIXELS = 40;

const canvas = byId("field", HTMLCanvasElement);

/**
 * @param {Layer[]} layers
 * @param {number[][][]} walls
 * @param {number} now
 */
export function drawField(layers, walls, now) {
  const surface = wipe();
  if (surface.width === 0 || surface.height === 0) return;
  const avatars = avatarsOf(layers);
  // The avatars go on top.
  const drawn = [...layers.filter((layer) => layer.has_positions && layer !== avatars), ...(avatars ? [avatars] : [])];
  for (const layer of drawn) expect(layer.truth.map((figure) => figure.at));
  const camera = aim(surface.width, surface.height, now);
  drawGrid(surface, camera);
  drawWalls(surface, camera, walls);
  // An avatar must look as if it fits through a door.
  if (walls.length > 0) camera.radius = Math.min(camera.radius, (walls[0][1][1] - walls[0][0][1]) * camera.scale * 0.6);
  for (const layer of drawn) {
    drawGhosts(surface.pen, camera, layer, layer === avatars);
    drawFigures(surface.pen, camera, layer, layer === avatars);
  }
  drawLabels(surface, camera, drawn, avatars);
  drawVerdicts(surface, camera, now);
}

/**
 * Empties the canvas. Its bitmap is made anew only when its size changes, which would be too slow for every frame.
 * @returns {Surface}
 */
function wipe() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const pen = canvas.getContext("2d");
  if (pen === null) throw new Error("this browser cannot draw on a canvas");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 */
function drawGrid({ pen, width, height }, { place, scale }) {
  const step = roundUp(LEAST_GRID_PIXELS / scale) * scale;
  const [left, top] = place([0, 0]).map((origin) => origin % step);
  pen.strokeStyle = colour("line");
  pen.lineWidth = 1;
  for (let x = left; x < width; x += step) strokeThrough(pen, [[x, 0], [x, height]]);
  for (let y = top; y < height; y += step) strokeThrough(pen, [[0, y], [width, y]]);
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {number[][][]} walls
 */
function drawWalls({ pen }, { place }, walls) {
  pen.beginPath();
  for (const [[left, bottom], [right, top]] of walls.map((corners) => corners.map(place))) {
    pen.rect(left, top, right - left, bottom - top);
  }
  pen.fillStyle = colour("edge");
  pen.globalAlpha = 0.55;
  pen.fill();
  pen.globalAlpha = 1;
}
