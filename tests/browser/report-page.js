// Runs an experiment, and opens its report from the file.

/** @import { Browser, Page } from "playwright-core" */
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { PROGRAM } from "./game.js";

export const SCREENS = { desk: { width: 1280, height: 720 }, phone: { width: 390, height: 664 } };

/**
 * One of the stock files, as RON names it.
 * @param {string} path
 */
export function stock(path) {
  return JSON.stringify(resolve(import.meta.dirname, "../../experiments", path));
}

/** @param {Record<string, string>} files By name. The experiment is `e.ron`. */
export async function runStudy(files) {
  const folder = await mkdtemp(join(tmpdir(), "plugsync-"));
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  await promisify(execFile)(PROGRAM, ["run", "e.ron", "--out", "out"], { cwd: folder });
  return {
    url: pathToFileURL(join(folder, "out/report.html")).href,
    remove: () => rm(folder, { recursive: true, force: true }),
  };
}

/**
 * @param {Browser} browser
 * @param {string} url
 * @param {{ width: number, height: number }} viewport
 * @param {string[]} faults Gets the page's errors.
 */
export async function openReport(browser, url, viewport, faults) {
  const page = await browser.newPage({ viewport });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.goto(url);
  return page;
}

/** @param {Page} page */
export function unfoldAll(page) {
  return page.locator("details").evaluateAll((all) => all.forEach((it) => it.setAttribute("open", "")));
}
