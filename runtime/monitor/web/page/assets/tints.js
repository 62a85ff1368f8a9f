// Each server's colour, which the map and the list of servers share.

/** @import { Master } from "./api.js" */
import { assignSlots } from "./slots.js";

/** From this hue, the first servers get neither red nor green, which would look like states. */
const FIRST_HUE = 290;
/** Steps of the golden angle keep successive hues far apart, however many servers there are. */
const HUE_STEP = 137.5;

/** @type {Map<string, number>} */
const slots = new Map();

/**
 * Gives new servers a colour. A server keeps its colour for as long as it is listed.
 * @param {Master[]} masters
 */
export function assignTints(masters) {
  assignSlots(slots, new Set(masters.map(({ name }) => name)));
}

/** @param {Master} master */
export function tintOf({ name }) {
  return `oklch(0.66 0.16 ${(FIRST_HUE + (slots.get(name) ?? 0) * HUE_STEP) % 360})`;
}
