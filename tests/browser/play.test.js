// Plays the arena by key presses. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { SCREENS, assertFitsWidth, eventually, findColour, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

const MARKUP = "<img><hr>";

for (const { name: screen, viewport } of SCREENS) describe(`the page for play, on a ${screen}`, { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  /** @type {string[]} */
  const faults = [];

  const textOf = (/** @type {string} */ selector) => page.locator(selector).first().innerText();
  const feedback = async () => Number((await textOf("[data-metric=feedback_ms] td")).replace(",", ""));

  /** @param {string} column The column to read from the player's row in the first table. */
  async function own(column) {
    const table = page.locator("#tables table").first();
    const place = (await table.locator("th").allInnerTexts()).indexOf(column);
    return Number((await table.locator("tr", { hasText: "You" }).locator("td").allInnerTexts())[place]);
  }

  /**
   * Holds a key until some assertions hold.
   * @param {string} key
   * @param {() => Promise<void>} assertions
   */
  async function hold(key, assertions) {
    await page.keyboard.down(key);
    await eventually(assertions).finally(() => page.keyboard.up(key));
  }

  before(async () => {
    // With no other players, the player is neither pushed nor shot to another place.
    const url = await game.play("experiments/arena/arena.ron", "--set", "client.count=1", "--network", "none");
    browser = await launchBrowser();
    page = await openPage(browser, viewport, faults);
    await page.goto(url);
    await eventually(async () => assert.ok((await own("health")) > 0));
  });

  after(async () => {
    await browser?.close();
    await game.stop();
  });

  it("moves the avatar the way of each key", async () => {
    await hold("ArrowLeft", async () => assert.ok((await own("x")) < 100));
    await hold("KeyD", async () => assert.ok((await own("x")) > 200));
    await hold("KeyS", async () => assert.ok((await own("y")) < 100));
    await hold("ArrowUp", async () => assert.ok((await own("y")) > 200));
  });

  it("draws it going the way of the key", async () => {
    const drawn = async () => (await findColour(page.locator("#field"), "--accent")) ?? assert.fail("it is not drawn");
    const start = await drawn();
    await hold("ArrowUp", async () => assert.ok((await drawn()).y < start.y - 40));
    await hold("ArrowRight", async () => assert.ok((await drawn()).x > start.x + 40));
  });

  it("counts one shot for one tap, and gives its verdict", async () => {
    assert.equal(await own("shots"), 0);
    await page.keyboard.press("Space");
    await eventually(async () => assert.equal(await own("shots"), 1));
    await eventually(async () => assert.equal(await textOf("#scores tr"), "arena\t0\t1\t0\t0"));
  });

  it("says that Space shoots, and keeps its hints off the field", async () => {
    assert.match(await textOf("#keys"), /press Space to shoot\./);
    const [field, hint] = await Promise.all(["#field", "#hint"].map((part) => page.locator(part).boundingBox()));
    assert.ok(field && hint && hint.y >= field.y + field.height);
    await assertFitsWidth(page, "#field", "#delay-value", "#metrics");
  });

  it("has touch controls on a phone only, which steer and shoot while the field is in view", async () => {
    assert.equal(await page.locator("#pad").isVisible(), screen === "phone");
    if (screen !== "phone") return;
    const pad = (await page.locator("#pad").boundingBox()) ?? assert.fail("there is no pad");
    assert.ok(pad.y + pad.height <= viewport.height);
    await page.mouse.move(pad.x + 0.2 * pad.width, pad.y + 0.8 * pad.height);
    await page.mouse.down();
    await eventually(async () => assert.ok((await own("x")) < 100 && (await own("y")) < 100)).finally(() => page.mouse.up());
    await page.getByRole("button", { name: "shoot" }).click();
    await eventually(async () => assert.ok((await own("shots")) > 1));
  });

  it("swaps the module from its menu", async () => {
    const menu = page.locator("select[name=arena]");
    assert.equal(await menu.inputValue(), "ClientPrediction");
    await page.locator("#delay").fill("50");
    await page.keyboard.press("Escape");
    await hold("Space", async () => assert.ok((await feedback()) < 40 && (await own("shots")) > 4));
    await menu.selectOption("Pessimistic");
    await hold("Space", async () => assert.ok((await feedback()) > 80));
    await page.reload();
    await eventually(async () => assert.equal(await menu.inputValue(), "Pessimistic"));
  });

  it("makes feedback slower when the delay is dragged up", async () => {
    await hold("Space", async () => assert.ok((await feedback()) < 400));
    await page.locator("#delay").click();
    await hold("Space", async () => assert.ok((await feedback()) > 450));
    assert.match(await textOf("#delay-value"), /^2\d\d ms$/);
  });

  it("says that the game has stopped, and why", async () => {
    await game.stop("SIGINT");
    await eventually(async () => assert.match(await textOf("#curtain"), /has stopped.*from its terminal/s));
    assert.ok(await page.locator("#delay").isDisabled());
  });

  it("shows a user's names as text", async (test) => {
    const folder = await mkdtemp(join(tmpdir(), "plugsync-"));
    test.after(() => rm(folder, { recursive: true }));
    const avatars = await readFile(resolve(import.meta.dirname, "../../experiments/avatars/avatars.ron"), "utf8");
    await writeFile(join(folder, "game.ron"), avatars.replaceAll('name: "avatars"', `name: "${MARKUP}"`));
    await page.goto(await game.play(join(folder, "game.ron")));
    for (const selector of ["#title", "#modules", "#metrics", "#tables"]) {
      await eventually(async () => assert.ok((await textOf(selector)).includes(MARKUP)));
    }
    assert.equal(await page.locator("hr").count(), 0);
  });

  it("asks for the token if its address has another", async () => {
    const stranger = await browser.newPage();
    await stranger.goto(`${page.url()}0`);
    await eventually(async () => assert.match(await stranger.locator("#curtain").innerText(), /needs its token/));
    await stranger.close();
  });

  it("says that the connection is lost", async () => {
    await game.stop();
    await eventually(async () => assert.match(await textOf("#curtain"), /connection is lost/));
  });

  it("has had no fault", () => assert.deepEqual(faults, []));
});
