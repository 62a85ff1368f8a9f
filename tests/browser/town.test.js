// Walks through the town, picks up an item and chats. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { eventually, launchBrowser } from "./browser.js";
import { Game } from "./game.js";

const MARKUP = "<script>document.title = 'run'</script><img src=x onerror=alert(1)>";
/** One street that turns a corner. Its walls are at x = 10 and 110, and at y = 10 and 70. */
const MAP = ["############", "#..........#", ...Array(5).fill("##########.#"), "############"];

describe("the town", { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  let folder = "";
  /** @type {string[]} */
  const faults = [];

  const lines = () => page.locator("#lines li").allInnerTexts();
  const told = (/** @type {RegExp} */ pattern) => eventually(async () => assert.match((await lines()).join("\n"), pattern));

  async function place() {
    const [, x, y] = await page.locator("#tables tr", { hasText: "You" }).locator("td").allInnerTexts();
    return { x: Number(x), y: Number(y) };
  }

  /**
   * Holds a key until the player is somewhere.
   * @param {string} key
   * @param {(at: { x: number, y: number }) => boolean} isThere
   */
  async function walk(key, isThere) {
    await page.keyboard.down(key);
    await eventually(async () => assert.ok(isThere(await place()))).finally(() => page.keyboard.up(key));
  }

  /** @param {string} line */
  async function type(line) {
    await page.keyboard.press("Enter");
    await page.keyboard.type(line);
    await page.keyboard.press("Enter");
  }

  before(async () => {
    folder = await mkdtemp(join(tmpdir(), "plugsync-"));
    const town = await readFile(resolve(import.meta.dirname, "../../experiments/town/town.ron"), "utf8");
    // There are so many apples that one is in reach wherever the player stands, and nobody else pushes or takes any.
    const plenty = town.replace(/items: \{.*\}/, 'items: {"apple": 100}, radius: 0.01').replace("role: Merchant", "role: Wanderer");
    await writeFile(join(folder, "town.ron"), plenty);
    await writeFile(join(folder, "town.map.ron"), `Map(cell: 10, rows: ${JSON.stringify(MAP)})`);
    const url = await game.play(join(folder, "town.ron"), "--network", "none");
    browser = await launchBrowser();
    page = await browser.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
    await page.goto(url);
    await told(/Space picks up/);
  });

  after(async () => {
    await browser?.close();
    await game.stop();
    await rm(folder, { recursive: true, force: true });
  });

  it("lets the player walk the street, and not through its walls", async () => {
    await walk("ArrowDown", ({ y }) => y < 13);
    await walk("ArrowLeft", ({ x }) => x < 13);
    await walk("ArrowUp", ({ y }) => y > 17);
    await walk("ArrowRight", ({ x }) => x > 107);
    assert.ok((await place()).y < 20);
    await walk("ArrowUp", ({ y }) => y > 67);
    assert.ok((await place()).x < 110);
  });

  it("picks up an item with the space bar, and drops it by a command", async () => {
    await page.keyboard.press("Space");
    await told(/You pick up: apple \(weight 1, value 2\)/);
    await type("/bag");
    await told(/You carry 1 of 20; apple/);
    await type("/drop food");
    await told(/You drop: apple/);
  });

  it("does not steer by the keys of a line that is typed", async () => {
    const start = await place();
    await type("sad as sad, says Sass");
    await told(/Player 0: sad as sad, says Sass/);
    assert.deepEqual(await place(), start);
  });

  it("shows markup in the chat as text", async () => {
    await type(MARKUP);
    await eventually(async () => assert.ok((await lines()).includes(`Player 0: ${MARKUP}`)));
    assert.equal(await page.locator("#lines script, #lines img").count(), 0);
    assert.notEqual(await page.title(), "run");
    assert.deepEqual(faults, []);
  });
});
