// Looking for one of 3,600 entities in the monitor. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { SCREENS, assertFitsWidth, eventually, findColour, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

// The entities hardly move, so that each stays under the pointer.
const SETTINGS = [
  "client.game.behaviour=RandomWaypoints(count: 1200, area: (500, 500), speed: 0.001)",
  "client.game.rate_hz=1",
  "avatars.interval_ms=1000",
].flatMap((setting) => ["--set", setting]);
const LAST = "1.2.0#1199";

for (const { name: screen, viewport } of SCREENS) describe(`the monitor's search, on a ${screen}`, { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  /** @type {string[]} */
  const faults = [];

  const column = (/** @type {number} */ place) => page.locator(`#stores tbody td:nth-child(${place})`).allInnerTexts();
  const noteIs = (/** @type {RegExp} */ pattern) =>
    eventually(async () => assert.match(await page.locator("#stores .note").first().innerText(), pattern));

  before(async () => {
    const host = await game.serve("experiments/avatars/avatars.ron", "--timeout-s", "120", ...SETTINGS);
    await Promise.all([0, 1, 2].map(() => game.join(host.invite)));
    browser = await launchBrowser();
    page = await openPage(browser, viewport, faults);
    await page.goto(host.url);
    await noteIs(/^3,600 entities/);
  });

  after(() => Promise.all([game.stop(), browser?.close()]));

  it("has every player's entities on the map", async () => {
    assert.match(await page.locator("#map-note").innerText(), /^3,600 entities/);
    assert.equal(await page.locator("#legend li").count(), 3);
  });

  it("finds a player's entities from the legend", async () => {
    await page.locator("#legend").getByText("client[2]").click();
    await noteIs(/^1,200 found/);
    assert.deepEqual(new Set(await column(2)), new Set(["client[2]"]));
  });

  it("sorts all that it has found by a column, either way", async () => {
    for (const isExtreme of [(/** @type {number} */ x) => x < 50, (/** @type {number} */ x) => x > 450]) {
      await page.locator("#stores").getByRole("button", { name: "position" }).click();
      await eventually(async () => assert.ok((await column(3)).every((at) => isExtreme(Number.parseFloat(at.slice(1))))));
    }
  });

  it("finds an entity by its id, and by the pointer on the map", async () => {
    await page.getByLabel("Find").fill(LAST);
    await noteIs(/^1 found/);
    assert.deepEqual(await column(1), [LAST]);
    await assertFitsWidth(page, "#find", "#map");

    // Only an entity that the search found has a ring, which is in the text colour.
    const map = page.locator("#map");
    await eventually(async () => {
      const ring = (await findColour(map, "--ink")) ?? assert.fail("it is not ringed");
      await map.hover({ position: ring });
      assert.match(await page.getByRole("tooltip").innerText(), /^1\.2\.0#1199 · client\[2\] · \(/);
    });
    await assertFitsWidth(page, "#map-tooltip");
  });

  it("lists the entity that is clicked", async () => {
    await page.getByLabel("Find").fill("");
    await noteIs(/^3,600 entities/);
    await page.locator("#map").click();
    await noteIs(/^1 found/);
    // The map is of 500 by 500 units, and its middle was clicked.
    const [x, y] = (await column(3))[0].slice(1).split(",").map(Number.parseFloat);
    assert.ok(Math.hypot(x - 250, y - 250) < 40, `${x}, ${y}`);
  });

  it("has had no fault", () => assert.deepEqual(faults, []));
});
