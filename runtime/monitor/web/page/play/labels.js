// Labels the entities. A label goes where it covers no other label and stays on the field, or else is left out.

/** @import { Figure, Layer } from "./api.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Surface } from "../assets/canvas.js" */
import { colour } from "../assets/canvas.js";
import { cellText } from "../assets/cells.js";
import { CROWD, radiusOf } from "./figures.js";

/**
 * @typedef {{ left: number, top: number, right: number, bottom: number }} Box
 * @typedef {{ key: string, text: string, at: number[], radius: number, rank: number }} Label
 */

const LINE_HEIGHT = 13;
const GAP = 2;
/** Below, above, to the right and to the left of the figure. */
const SIDES = [[0, 1], [0, -1], [1, 0], [-1, 0]];
/** There is at most one label for this many square pixels, since more would hide the field. */
const AREA_FOR_EACH = 5000;
const MAX_IN_A_PILE = 3;
const [STEERED, AVATAR, THING] = [0, 1, 2];

/** @type {Map<string, number[]>} The side that each label had last, which it keeps if it can, so as not to flicker. */
let lastSides = new Map();

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {Layer[]} layers
 * @param {Layer | undefined} avatars
 */
export function drawLabels({ ctx, width, height }, camera, layers, avatars) {
  const labels = layers.flatMap((layer) => labelsOf(layer, camera, layer === avatars));
  const [x, y] = labels.find(({ rank }) => rank === STEERED)?.at ?? [width / 2, height / 2];
  // The labels nearest to the player are placed first.
  const distance = (/** @type {Label} */ { at }) => Math.hypot(at[0] - x, at[1] - y);
  labels.sort((one, other) => distance(one) - distance(other) || one.rank - other.rank);
  const taken = labels.map(({ at, radius }) => boxRound(at, radius, radius));
  const [ink, muted, sides] = [colour("ink"), colour("muted"), new Map()];
  ctx.strokeStyle = colour("page");
  ctx.lineWidth = 3;
  ctx.lineJoin = "round";
  for (const { key, text, at, radius, rank } of labels) {
    if (sides.size >= (width * height) / AREA_FOR_EACH) break;
    ctx.font = `${rank === STEERED ? "600 12" : "11"}px system-ui, sans-serif`;
    const [halfWidth, halfHeight] = [Math.min(ctx.measureText(text).width + 2 * GAP, width) / 2, LINE_HEIGHT / 2];
    for (const side of [lastSides.get(key) ?? SIDES[rank === THING ? 0 : 1], ...SIDES]) {
      const centre = [
        clamp(at[0] + side[0] * (radius + GAP + halfWidth), halfWidth, width - halfWidth),
        clamp(at[1] + side[1] * (radius + GAP + halfHeight), halfHeight, height - halfHeight),
      ];
      const box = boxRound(centre, halfWidth, halfHeight);
      if (taken.some((other) => overlap(box, other))) continue;
      taken.push(box);
      sides.set(key, side);
      ctx.fillStyle = rank === THING ? muted : ink;
      ctx.strokeText(text, centre[0], centre[1], width - 2 * GAP);
      ctx.fillText(text, centre[0], centre[1], width - 2 * GAP);
      break;
    }
  }
  lastSides = sides;
}

/**
 * Things at one place, such as those in a bag, share a label.
 * @param {Layer} layer
 * @param {Camera} camera
 * @param {boolean} areAvatars
 * @returns {Label[]}
 */
function labelsOf(layer, camera, areAvatars) {
  /** @type {Map<string, { figure: Figure, texts: string[] }>} */
  const piles = new Map();
  for (const figure of layer.shown) {
    const [text, place] = [textOf(figure, layer, areAvatars), figure.is_thing ? String(figure.at) : figure.id];
    if (text !== "") piles.set(place, { figure, texts: [...(piles.get(place)?.texts ?? []), text] });
  }
  return [...piles.values()].map(({ figure, texts }) => {
    const more = texts.length > MAX_IN_A_PILE ? ` and ${texts.length - MAX_IN_A_PILE} more` : "";
    const avatarsRank = figure.is_steered ? STEERED : AVATAR;
    return {
      key: `${layer.name} ${figure.id}`,
      text: texts.slice(0, MAX_IN_A_PILE).join(" + ") + more,
      at: camera.place(figure.at),
      radius: radiusOf(figure, camera, layer, areAvatars),
      rank: areAvatars && !figure.is_thing ? avatarsRank : THING,
    };
  });
}

/**
 * A name, and the first number. The name is the first text of a thing, and the field `name` of an avatar.
 * @param {Figure} figure
 * @param {Layer} layer
 * @param {boolean} areAvatars
 */
function textOf({ values, is_thing, is_steered }, { fields, shown }, areAvatars) {
  const isYou = is_steered && areAvatars;
  const named = values[fields.findIndex(({ name, kind }) => kind === "Text" && (is_thing || name === "name"))];
  const name = typeof named === "string" || named === undefined ? named : cellText(named, "Text");
  const place = fields.findIndex(({ kind }) => kind === "Int");
  const hasNumber = place >= 0 && (name ? values[place] !== 0 : isYou || shown.length <= CROWD);
  return [isYou ? "You" : name, hasNumber && `${fields[place].name} ${values[place]}`].filter(Boolean).join(", ");
}

/**
 * @param {number[]} centre
 * @param {number} halfWidth
 * @param {number} halfHeight
 * @returns {Box}
 */
function boxRound([x, y], halfWidth, halfHeight) {
  return { left: x - halfWidth, top: y - halfHeight, right: x + halfWidth, bottom: y + halfHeight };
}

/**
 * @param {Box} one
 * @param {Box} other
 */
function overlap(one, other) {
  return one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
