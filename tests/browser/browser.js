// Headless Chromium, and waiting on what it shows.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const PATIENCE_MS = 20_000;

/** Starts the `chromium` that is on the path. */
export function launchBrowser() {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = candidates.find((candidate) => existsSync(candidate));
  if (executablePath === undefined) throw new Error("this test needs `chromium` on the path");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Repeats some assertions until they hold, or else fails with their last error.
 * @param {() => Promise<void>} assertions
 */
export async function eventually(assertions) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await assertions();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

/**
 * Where a canvas has one of the theme's colours: the mean of those pixels' places, or null if there is none.
 * @param {import("playwright-core").Locator} canvas
 * @param {string} variable
 */
export function findColour(canvas, variable) {
  return canvas.evaluate((/** @type {HTMLCanvasElement} */ it, name) => {
    const wanted = Number.parseInt(`${globalThis.getComputedStyle(it).getPropertyValue(name).slice(1)}ff`, 16);
    const pen = /** @type {CanvasRenderingContext2D} */ (it.getContext("2d"));
    const pixels = new DataView(pen.getImageData(0, 0, it.width, it.height).data.buffer);
    let [x, y, count] = [0, 0, 0];
    for (let place = 0; place < it.width * it.height; place += 1) {
      if (pixels.getUint32(place * 4) !== wanted) continue;
      [x, y, count] = [x + (place % it.width), y + Math.floor(place / it.width), count + 1];
    }
    return count === 0 ? null : { x: x / count, y: y / count };
  }, variable);
}
