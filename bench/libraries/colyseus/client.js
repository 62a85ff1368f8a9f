// As in Colyseus's tutorial, it sends its input in each frame, and moves each runner a fifth of the way to its last state.
import { Client } from "colyseus.js";
import { address, everyTick, openLog, stick } from "./game.js";

/** @typedef {{x: number, y: number}} Position */

/** @type {import("colyseus.js").Room<{runners?: Map<string, Position>}>} */
const room = await new Client(`ws://${address}`).joinOrCreate("runners");
const log = openLog();
/** @type {Map<string, Position>} */
const shown = new Map();
everyTick((tick) => {
  room.send("stick", stick(0, tick));
  room.state.runners?.forEach(({ x, y }, id) => {
    const last = shown.get(id) ?? { x, y };
    shown.set(id, { x: last.x + 0.2 * (x - last.x), y: last.y + 0.2 * (y - last.y) });
  });
  log.frame(shown);
});
