// Shows the verdicts on the player's operations: a word that rises from the avatar, and a tracer along its heading.

/** @import { Frame, Layer, VerdictKind } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Surface } from "../assets/canvas.js" */
import { colour, strokeThrough } from "../assets/canvas.js";
import { avatarsOf, isOwn } from "./figures.js";

/**
 * @typedef {object} Mark
 * @property {number} since
 * @property {number[]} at
 * @property {number | null} heading The direction of the mark's tracer, if it has one.
 * @property {string} text
 * @property {string} tint
 * @property {boolean} isCorrection
 */

const TRACER_MS = 180;
const WORD_MS = 900;
const CORRECTION_MS = 1800;
const MAX_MARKS = 24;
const TINTS = { won: "good", lost: "muted", refused: "bad", done: "muted" };

/** @type {Mark[]} */
let marks = [];

/**
 * What to call a verdict. Where entities have a heading, an operation that can be won is taken for a shot.
 * @param {VerdictKind} ruling
 * @param {Layer} layer
 */
function wordFor(ruling, layer) {
  const isShot = layer.shown.some((figure) => figure.heading !== null);
  return { won: isShot ? "hit" : "won", lost: isShot ? "miss" : "lost", refused: "refused", done: "done" }[ruling];
}

/**
 * Adds a mark for each verdict that is new in a frame. Those in the first frame predate the page, and are skipped.
 * @param {Frame} frame
 * @param {Frame | undefined} previous
 */
export function addVerdicts({ news, layers }, previous) {
  const avatar = avatarsOf(layers)?.shown.find(isOwn);
  if (previous === undefined || avatar === undefined) return;
  const lastSerial = previous.news.at(-1)?.serial ?? 0;
  for (const { connector, ruling, overturns } of news.filter(({ serial }) => serial > lastSerial)) {
    const [layer, isCorrection] = [layers[connector], overturns !== null];
    const word = wordFor(ruling, layer);
    const earlier = wordFor(overturns ?? ruling, layer);
    const correction = earlier === word ? `${word}, but another` : `${earlier} → ${word}`;
    const text = isCorrection ? `overturned: ${correction}` : word;
    marks.push({
      since: performance.now(),
      at: avatar.at,
      heading: isCorrection || ruling === "refused" ? null : (layer.shown.find(isOwn)?.heading ?? null),
      text: layer === avatarsOf(layers) ? text : `${layer.name} ${text}`,
      tint: isCorrection ? "bad" : TINTS[ruling],
      isCorrection,
    });
  }
  marks = marks.slice(-MAX_MARKS);
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {number} now
 */
export function drawVerdicts({ ctx, width, height }, { place, radius }, now) {
  const lifeOf = (/** @type {Mark} */ mark) => (mark.isCorrection ? CORRECTION_MS : WORD_MS);
  marks = marks.filter((mark) => now - mark.since < lifeOf(mark));
  ctx.font = "700 15px system-ui, sans-serif";
  ctx.lineJoin = "round";
  for (const mark of marks) {
    const [[x, y], age] = [place(mark.at), Math.max(now - mark.since, 0)];
    ctx.fillStyle = ctx.strokeStyle = colour(mark.tint);
    if (mark.heading !== null && age < TRACER_MS) {
      const [across, up] = [Math.cos(mark.heading), Math.sin(mark.heading)];
      ctx.globalAlpha = 1 - age / TRACER_MS;
      ctx.lineWidth = 3;
      strokeThrough(ctx, [radius, width + height].map((reach) => [x + across * reach, y - up * reach]));
    }
    // Corrections move down, so that they do not cover the words of later shots.
    const share = age / lifeOf(mark);
    const rise = (radius + 34 + 60 * share) * (mark.isCorrection ? -1 : 1);
    const half = ctx.measureText(mark.text).width / 2 + 4;
    const [left, top] = [Math.min(Math.max(x, half), width - half), Math.min(Math.max(y - rise, 12), height - 12)];
    ctx.globalAlpha = 1 - share ** 3;
    ctx.strokeStyle = colour("page");
    ctx.lineWidth = 4;
    ctx.strokeText(mark.text, left, top);
    ctx.fillText(mark.text, left, top);
  }
  ctx.globalAlpha = 1;
}
