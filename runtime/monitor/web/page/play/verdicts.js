// Shows what came of the player's operations: a word that rises from the avatar, and a tracer along its heading.

/** @import { Frame, Layer, Ruling } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Surface } from "../assets/canvas.js" */
import { colour, strokeThrough } from "../assets/canvas.js";
import { avatarsOf, isOwn } from "./figures.js";

/**
 * @typedef {object} Mark
 * @property {number} since
 * @property {number[]} at
 * @property {number | null} heading That of its tracer, if it has one.
 * @property {string} text
 * @property {string} tint
 * @property {boolean} isCorrection
 */

const TRACER_MS = 180;
const WORD_MS = 900;
const CORRECTION_MS = 1800;
const MOST_MARKS = 24;
const TINTS = { won: "good", lost: "muted", refused: "bad", done: "muted" };

/** @type {Mark[]} */
let marks = [];

/**
 * What to call a verdict. Where entities have a heading, an operation that can be won is taken for a shot.
 * @param {Ruling} ruling
 * @param {Layer} layer
 */
function wordFor(ruling, layer) {
  const isShot = layer.shown.some((figure) => figure.heading !== null);
  return { won: isShot ? "hit" : "won", lost: isShot ? "miss" : "lost", refused: "refused", done: "done" }[ruling];
}

/**
 * Takes the verdicts that are new in a frame. Those in the first are from before the page was opened.
 * @param {Frame} frame
 * @param {Frame | undefined} previous
 */
export function hear({ news, layers }, previous) {
  const avatar = avatarsOf(layers)?.shown.find(isOwn);
  if (previous === undefined || avatar === undefined) return;
  const heard = previous.news.at(-1)?.serial ?? 0;
  for (const { connector, ruling, overturns } of news.filter(({ serial }) => serial > heard)) {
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
  marks = marks.slice(-MOST_MARKS);
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {number} now
 */
export function drawVerdicts({ pen, width, height }, { place, radius }, now) {
  const lifeOf = (/** @type {Mark} */ mark) => (mark.isCorrection ? CORRECTION_MS : WORD_MS);
  marks = marks.filter((mark) => now - mark.since < lifeOf(mark));
  pen.font = "700 15px system-ui, sans-serif";
  pen.lineJoin = "round";
  for (const mark of marks) {
    const [[x, y], age] = [place(mark.at), Math.max(now - mark.since, 0)];
    pen.fillStyle = pen.strokeStyle = colour(mark.tint);
    if (mark.heading !== null && age < TRACER_MS) {
      const [across, up] = [Math.cos(mark.heading), Math.sin(mark.heading)];
      pen.globalAlpha = 1 - age / TRACER_MS;
      pen.lineWidth = 3;
      strokeThrough(pen, [radius, width + height].map((reach) => [x + across * reach, y - up * reach]));
    }
    // Corrections sink, so that they do not cover the words of later shots.
    const share = age / lifeOf(mark);
    const rise = (radius + 34 + 60 * share) * (mark.isCorrection ? -1 : 1);
    const half = pen.measureText(mark.text).width / 2 + 4;
    const [left, top] = [Math.min(Math.max(x, half), width - half), Math.min(Math.max(y - rise, 12), height - 12)];
    pen.globalAlpha = 1 - share ** 3;
    pen.strokeStyle = colour("page");
    pen.lineWidth = 4;
    pen.strokeText(mark.text, left, top);
    pen.fillText(mark.text, left, top);
  }
  pen.globalAlpha = 1;
}
