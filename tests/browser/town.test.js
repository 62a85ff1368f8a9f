// Walks through the town, picks up an item and chats. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { SCREENS, assertFitsWidth, eventually, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

const MARKUP = "<script>document.title = 'run'</script><img src=x onerror=alert(1)>";
/** One street that turns a corner. Its walls are at x = 10 and 110, and at y = 10 and 70. */
const MAP = ["############", "#..........#", ...Array(5).fill("##########.#"), "############"];

for (const { name: screen, viewport } of SCREENS) describe(`the town, on a ${screen}`, { timeout: 240_000 }, () => {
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
    page = await openPage(browser, viewport, faults);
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
    await type("/drop Food");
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
  });

  it("says a long line whole, and gives one back that is too long to send", async () => {
    const line = page.getByLabel("Your line");
    await line.fill(`${"a".repeat(200)}b`);
    await page.getByRole("button", { name: "Send" }).click();
    await told(/Player 0: a{200}\n(.*\n)*Player 0: b$/m);
    await line.fill("c".repeat(1001));
    await line.press("Enter");
    await page.getByText("Not sent: a line has at most 1000 characters.").waitFor();
    assert.equal(await line.inputValue(), "c".repeat(1001));
    await line.fill("");
    await assertFitsWidth(page, "#line-form button", "#lines");
  });

  it("stays where the player has scrolled to while lines come", async () => {
    const list = page.locator("#lines");
    assert.ok(await list.evaluate((box) => box.scrollTop > 0), "it has not followed the lines so far");
    await list.evaluate((box) => (box.scrollTop = 0));
    const [address, token] = page.url().split("#token=");
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    await fetch(`${address}api/v1/line`, { method: "POST", headers, body: JSON.stringify({ text: "Meanwhile" }) });
    await told(/Meanwhile/);
    assert.equal(await list.evaluate((box) => box.scrollTop), 0);
  });

  it("tells the rules, the team and the names of a subgame", async () => {
    await page.keyboard.press("Escape");
    await type("/join orbius");
    await told(/You play orbius, in team \d\..*golden orb.*Team 1: .*OrbHunter.*Team 2: /);
  });

  it("keeps the labels of the stock town apart and on the field", async () => {
    await page.goto(await game.play("experiments/town/town.ron"));
    await told(/Space picks up/);
    const frames = await page.locator("#field").evaluate(recordLabels);
    for (const { labels, width, height } of frames) {
      assert.ok(labels.length >= 10 && labels.some(({ text }) => text === "You"), JSON.stringify(labels));
      labels.forEach(({ text, left, right, y }, index) => {
        assert.ok(left >= 0 && right <= width && y > 5 && y < height - 5, `${text} is off the field`);
        const covered = labels.slice(0, index).find((one) => one.left < right && left < one.right && Math.abs(one.y - y) < 11);
        assert.equal(covered, undefined, `${text} covers another`);
      });
    }
    assert.ok(frames.some(({ labels }) => labels.some(({ text }) => /^(Merchant|\w+Hunter|Wanderer) \d/.test(text))));
  });

  it("has had no fault", () => assert.deepEqual(faults, []));
});

/**
 * Runs in the page, and gives the texts that are drawn in each of the next 30 frames.
 * @param {HTMLCanvasElement} canvas
 */
async function recordLabels(canvas) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @type {{ text: string, left: number, right: number, y: number }[]} */
  const drawn = [];
  pen.fillText = (text, x, y) => {
    const half = pen.measureText(text).width / 2;
    drawn.push({ text, left: x - half, right: x + half, y });
  };
  const frames = [];
  while (frames.length < 30) {
    await new Promise((wake) => globalThis.requestAnimationFrame(wake));
    if (drawn.length > 0) frames.push({ labels: drawn.splice(0), width: canvas.clientWidth, height: canvas.clientHeight });
  }
  return frames;
}
