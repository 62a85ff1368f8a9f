// A headless browser, and waiting on what it shows.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, firefox } from "playwright-core";

const DEADLINE_MS = 20_000;

/** Why a test of printing is skipped, if it is. */
export const NO_PRINT = process.env.PLUGSYNC_BROWSER === "firefox" && "Firefox cannot be told to use the styles for print";

/** The windows that each page must work in. */
export const SCREENS = [
  { name: "desk", viewport: { width: 1280, height: 800 } },
  { name: "phone", viewport: { width: 390, height: 844 } },
];

/** Starts the browser that `PLUGSYNC_BROWSER` names, from the path: `chromium`, which is the default, or `firefox`. */
export function launchBrowser() {
  const name = process.env.PLUGSYNC_BROWSER ?? "chromium";
  if (name === "chromium") {
    return chromium.launch({ executablePath: findProgram("chromium"), args: ["--disable-gpu", "--disable-quic"] });
  }
  if (name === "firefox") {
    // This channel drives a stock Firefox, over WebDriver BiDi. From 1.65, Playwright sends a command that ESR 153 lacks.
    return firefox.launch({
      channel: "moz-firefox",
      executablePath: findProgram("firefox-esr", "firefox"),
      firefoxUserPrefs: {
        // Scroll bars take no room, as on a phone and in headless Chromium.
        "ui.useOverlayScrollbars": 1,
        // Makes Back reload the page, since Playwright gets no events for a page that comes from the back-forward
        // cache.
        "browser.sessionhistory.max_total_viewers": 0,
      },
    });
  }
  throw new Error(`PLUGSYNC_BROWSER must be chromium or firefox, not ${name}`);
}

/** @param {string[]} names */
function findProgram(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
  if (found === undefined) throw new Error(`this test needs \`${names[0]}\` on the path`);
  return found;
}

/**
 * Opens a page, and from then on adds its errors, dialogs and breaches of its security policy to `faults`.
 * @param {import("playwright-core").Browser} browser
 * @param {{ width: number, height: number }} viewport
 * @param {string[]} faults
 */
export async function openPage(browser, viewport, faults) {
  const page = await browser.newPage({ viewport });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  return page;
}

/**
 * Asserts that the page does not scroll sideways, and that some elements are within its width.
 * @param {import("playwright-core").Page} page
 * @param {string[]} selectors
 */
export async function assertFitsWidth(page, ...selectors) {
  const { width } = page.viewportSize() ?? assert.fail("the page has no size");
  assert.ok(await page.locator("html").evaluate((root) => root.scrollWidth <= root.clientWidth), "it scrolls sideways");
  for (const selector of selectors) {
    const box = (await page.locator(selector).first().boundingBox()) ?? assert.fail(`${selector} is not shown`);
    assert.ok(box.x >= 0 && box.x + box.width <= width, `${selector} is cut off`);
  }
}

/**
 * Repeats some assertions until they hold, or else fails with their last error.
 * @param {() => Promise<void>} assertions
 */
export async function eventually(assertions) {
  const deadline = Date.now() + DEADLINE_MS;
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
