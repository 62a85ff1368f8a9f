// Plays the study of `plugsync new`, and restarts it. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { promisify } from "node:util";
import { SCREENS, eventually, launchBrowser, openPage } from "./browser.js";
import { Game, PROGRAM } from "./game.js";

for (const { name: screen, viewport } of SCREENS) describe(`play on a new study, on a ${screen}`, { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  let folder = "";
  /** @type {string[]} */
  const faults = [];

  const textOf = (/** @type {string} */ selector) => page.locator(selector).first().innerText();
  const shows = (/** @type {string} */ selector, /** @type {RegExp} */ pattern) =>
    eventually(async () => assert.match(await textOf(selector), pattern));
  const play = (/** @type {string[]} */ ...flags) => game.play(join(folder, "demo/experiment.ron"), ...flags);

  /** @param {string[]} flags */
  async function restartOnTheSamePort(...flags) {
    await game.stop("SIGINT");
    await shows("#curtain", /has stopped|connection is lost/);
    return play("--port", new URL(page.url()).port, ...flags);
  }

  before(async () => {
    folder = await mkdtemp(join(tmpdir(), "plugsync-"));
    await promisify(execFile)(PROGRAM, ["new", "demo"], { cwd: folder });
    browser = await launchBrowser();
    page = await openPage(browser, viewport, faults);
    await page.goto(await play("--network", "Network(delay: Constant(ms: 900), loss: 0.5)"));
  });

  after(async () => {
    await browser?.close();
    await game.stop();
    await rm(folder, { recursive: true, force: true });
  });

  it("shows a client's view, which is far from the truth", async () => {
    await shows("#role", /^You steer an entity of server, and see it as client\[0\] does/);
    await eventually(async () => assert.ok(Number(await textOf("[data-metric=fidelity] td")) > 50));
    assert.doesNotMatch(await textOf("#keys"), /Space/);
  });

  it("lets the player steer one of the server's entities", async () => {
    await page.keyboard.down("ArrowLeft");
    await shows("#tables tr:has-text('You')", /^You\t0\.0\t/).finally(() => page.keyboard.up("ArrowLeft"));
  });

  it("changes only the loss when only that is moved", async () => {
    await page.locator("#loss").fill("10");
    await shows("#network-note", /^adjusted/);
    assert.deepEqual(await page.locator("#network span").allInnerTexts(), ["900 ms", "0 ms", "10%"]);
    assert.equal(await page.locator("#delay").inputValue(), "900");
  });

  it("shows the next game when its address is opened in the same tab", async () => {
    game.environment = { PLUGSYNC_MONITOR_TOKEN: "a-token-that-lasts-for-two-games" };
    const url = await restartOnTheSamePort("--network", "lan");
    // The address differs only in its fragment, as when it is pasted into the address bar.
    await page.evaluate((next) => void setTimeout(() => globalThis.location.assign(next)), url);
    await shows("#network-note", /^lan/);
    await shows("#status", /Playing/);
  });

  it("shows by itself the next game with the same token, which can only be watched", async () => {
    await restartOnTheSamePort("--set", "server.game.behaviour=Orbit(radius: 200, speed: 100)");
    await shows("#role", /^Nothing here can be steered, so you watch as client\[0\] does/);
    await shows("#tables tbody", /^server\t/);
    assert.ok((await page.locator("#keys").isHidden()) && (await page.locator("#pad").isHidden()));
  });

  it("has the tables in place of the field where nothing has a position", async () => {
    await game.stop("SIGINT");
    await promisify(execFile)(PROGRAM, ["new", "trade", "--example", "trade"], { cwd: folder });
    await page.goto(await game.play(join(folder, "trade/experiment.ron")));
    await shows("#tables tbody", /\w/);
    assert.ok(await page.locator("#field").isHidden());
    assert.doesNotMatch(await textOf("main"), /ghosts/);
    assert.ok(((await page.locator("#tables tbody tr").first().boundingBox())?.y ?? Infinity) < viewport.height / 2);
    await game.stop("SIGINT");
    await page.locator("#curtain").waitFor({ state: "visible" });
  });

  it("has had no fault", () => assert.deepEqual(faults, []));
});
