// Draws entities: solid where they are shown, and dashed where they truly are.

/** @import { Figure, Layer } from "./api.js" */
/** @import { Camera } from "./camera.js" */
import { colour, strokeThrough } from "../assets/canvas.js";

/** The theme's colours that are neither the player's blue nor close to it. */
const OTHERS_COLOURS = ["owner-1", "owner-2", "owner-3", "owner-5"];
/** A larger crowd is drawn smaller. */
export const CROWD = 24;
const THING_SHARE = 0.7;
const MIN_RADIUS = 3;
const DIAMOND = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/** @type {Map<string, string>} */
const ownersColours = new Map();

/**
 * The layer that is drawn as discs. The entities of other layers are things, and are drawn as diamonds.
 * @param {Layer[]} layers
 */
export function avatarsOf(layers) {
  const placed = layers.filter((layer) => layer.has_positions);
  return placed.find((layer) => layer.truth.some(isOwn)) ?? placed.at(0);
}

/** @param {Figure} figure */
export function isOwn(figure) {
  return figure.side === "own";
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Camera} camera
 * @param {Layer} layer
 * @param {boolean} areAvatars
 */
export function drawGhosts(ctx, camera, layer, areAvatars) {
  const shown = new Map(layer.shown.map((figure) => [figure.id, camera.place(figure.at)]));
  ctx.lineWidth = 1.5;
  for (const ghost of layer.truth) {
    const at = camera.place(ghost.at);
    const tether = shown.get(ghost.id);
    // A ghost that is hidden under its figure would only fray the figure's edge.
    if (tether && Math.hypot(tether[0] - at[0], tether[1] - at[1]) < 1) continue;
    ctx.strokeStyle = ctx.fillStyle = colourOf(ghost);
    ctx.globalAlpha = 0.35;
    if (tether) strokeThrough(ctx, [at, tether]);
    outline(ctx, at, radiusOf(ghost, camera, layer, areAvatars), areAvatars && !ghost.is_thing);
    ctx.globalAlpha = 0.12;
    ctx.fill();
    ctx.globalAlpha = 0.9;
    ctx.setLineDash([4, 3]);
    ctx.stroke();
    ctx.setLineDash([]);
  }
  ctx.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Camera} camera
 * @param {Layer} layer
 * @param {boolean} areAvatars
 */
export function drawFigures(ctx, camera, layer, areAvatars) {
  const card = colour("card");
  // The player's own entities come first in the list, and are drawn last so that they are on top.
  for (const figure of layer.shown.toReversed()) {
    const isSteered = areAvatars && figure.is_steered;
    const [[x, y], radius] = [camera.place(figure.at), radiusOf(figure, camera, layer, areAvatars)];
    ctx.fillStyle = ctx.strokeStyle = colourOf(figure);
    if (isSteered) {
      ctx.globalAlpha = 0.2;
      outline(ctx, [x, y], radius + 6, true);
      ctx.fill();
      ctx.globalAlpha = 1;
    }
    outline(ctx, [x, y], radius, areAvatars && !figure.is_thing);
    ctx.fill();
    ctx.fillStyle = card;
    if (figure.heading !== null) drawHeading(ctx, [x, y], radius, figure.heading);
  }
}

/**
 * @param {Figure} figure
 * @param {Camera} camera
 * @param {Layer} layer
 * @param {boolean} isAvatar
 */
export function radiusOf(figure, { radius }, { shown }, isAvatar) {
  const crowding = figure.is_steered ? 1 : Math.max(Math.sqrt(shown.length / CROWD), 1);
  return Math.max((radius * (isAvatar && !figure.is_thing ? 1 : THING_SHARE)) / crowding, MIN_RADIUS);
}

/** @param {Figure} figure */
function colourOf({ side, owner }) {
  if (side !== "other") return colour(side === "own" ? "accent" : "edge");
  const name = ownersColours.get(owner) ?? OTHERS_COLOURS[ownersColours.size % OTHERS_COLOURS.length];
  ownersColours.set(owner, name);
  return colour(name);
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {number[]} centre
 * @param {number} radius
 * @param {boolean} isRound
 */
function outline(ctx, [x, y], radius, isRound) {
  ctx.beginPath();
  if (isRound) ctx.arc(x, y, radius, 0, 2 * Math.PI);
  else for (const [across, down] of DIAMOND) ctx.lineTo(x + across * radius, y + down * radius);
  ctx.closePath();
}

/**
 * An arrowhead inside the figure.
 * @param {CanvasRenderingContext2D} ctx
 * @param {number[]} centre
 * @param {number} radius
 * @param {number} heading
 */
function drawHeading(ctx, [x, y], radius, heading) {
  ctx.beginPath();
  for (const [turn, share] of [[0, 0.75], [2.3, 0.6], [Math.PI, 0.12], [-2.3, 0.6]]) {
    ctx.lineTo(x + Math.cos(heading + turn) * radius * share, y - Math.sin(heading + turn) * radius * share);
  }
  ctx.fill();
}
