// What the server and the client share. Each is run with an address or a port, a log and a seed.
import { openSync, writeSync } from "node:fs";
import { MovementLog } from "../../../examples/loggers/movement-log.mjs";

export const TICK_MS = 1000 / 60;
export const [address, logPath, seed] = process.argv.slice(2);

export function openLog() {
  const file = openSync(logPath, "w");
  return new MovementLog((text) => writeSync(file, text));
}

/** @param {number} runner @param {number} tick */
export function stick(runner, tick) {
  const turn = Math.floor((tick + 11 * runner) / 45);
  let hash = ((Number(seed) % 65521) + 977 * runner + 31 * turn) % 65521;
  for (let round = 0; round < 3; round++) hash = (hash * hash + 12345) % 65521;
  return [(hash % 3) - 1, (Math.floor(hash / 3) % 3) - 1];
}

/** Calls `frame` with the numbers from 0, 60 times a second. @param {(tick: number) => void} frame */
export function everyTick(frame) {
  const start = performance.now();
  let tick = 0;
  const run = () => {
    frame(tick++);
    setTimeout(run, start + tick * TICK_MS - performance.now());
  };
  run();
}
