// Opens the report of a real run from its file. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { eventually, findColour, launchBrowser } from "./browser.js";
import { PROGRAM } from "./game.js";

const [STEPPING, GLIDING, SLOW] = ["<script>", "=1+1", "</script><img src=x><!--"];

// The villager walks at 100 units a second, and is sent twice a second. On `east` it keeps to one line.
const EXPERIMENT = `Experiment(
    name: "<h1>",
    architecture: ${JSON.stringify(resolve(import.meta.dirname, "../../experiments/villager/villager.ron"))},
    duration_s: 15,
    replications: 3,
    schemes: {"${STEPPING}": {"villagers": NonPredictive}, "${GLIDING}": {"villagers": DeadReckoning}},
    networks: {"none": "none", "${SLOW}": Network(delay: Constant(ms: 1000))},
    warp_threshold: 20,
    workloads: {
        "east": {"server.game.behaviour": Waypoints(points: [(0, 0), (9000, 0)], speed: 100)},
        "round": {"server.game.behaviour": Orbit(radius: 50, speed: 100)},
    },
)`;

describe("the report", { timeout: 240_000 }, () => {
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  let [folder, url] = ["", ""];
  /** @type {string[]} */
  const faults = [];

  const panel = (/** @type {number} */ place) => page.locator("#panels figure").nth(place);
  const seconds = async () => Number.parseFloat(await page.locator("#clock").innerText());
  const scrub = (/** @type {number} */ to) => page.locator("#time").fill(`${to * 1000}`);
  const press = (/** @type {string} */ name) => page.getByRole("button", { name }).click();
  const warps = async (/** @type {number} */ place) =>
    (await panel(place).locator(".count").innerText()).match(/\d+/g)?.map(Number) ?? [];

  /** @param {number} place Of a panel, whose entity is found as a share of its width. */
  async function across(place) {
    const field = panel(place).locator(".field");
    const [dot, box] = [await findColour(field, "--scheme"), await field.boundingBox()];
    assert.ok(dot && box);
    return dot.x / box.width;
  }

  before(async () => {
    folder = await mkdtemp(join(tmpdir(), "plugsync-"));
    await writeFile(join(folder, "e.ron"), EXPERIMENT);
    await promisify(execFile)(PROGRAM, ["run", "e.ron", "--out", "out"], { cwd: folder });
    url = pathToFileURL(join(folder, "out/report.html")).href;
    browser = await launchBrowser();
    page = await browser.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url() === url || faults.push(request.url()));
    await page.goto(url);
  });

  after(() => Promise.all([browser?.close(), rm(folder, { recursive: true, force: true })]));

  it("opens with the conclusion", async () => {
    assert.match(await page.locator("main section").first().innerText(), /^Conclusion\s+On none .*=1\+1 is best/);
  });

  it("keeps names as text in the page, the replay and the plots", async () => {
    assert.deepEqual(await page.locator("h1").allInnerTexts(), ["<h1>"]);
    assert.deepEqual([await page.locator("script").count(), await page.locator("img").count()], [2, 0]);
    assert.deepEqual(await page.locator("#panels b").allInnerTexts(), ["Truth", STEPPING, GLIDING]);
    assert.equal(await page.locator("#clip option").last().innerText(), `round: network ${SLOW}`);
    for (const place of ["#measurements tbody th", "figure[aria-label=fidelity] .wide text", "#architecture summary"]) {
      const texts = (await page.locator(place).allTextContents()).map((text) => text.trim());
      assert.ok(texts.includes(STEPPING) && texts.includes(GLIDING), place);
    }
  });

  it("plays, and holds still when it is paused", async () => {
    await scrub(6);
    const first = await across(0);
    await press("Play");
    await eventually(async () => assert.ok((await seconds()) > 7));
    await press("Pause");
    const pausedAt = await seconds();
    await sleep(300);
    assert.equal(await seconds(), pausedAt);
    assert.ok((await across(0)) > first + 0.05);
  });

  it("stops at the end, and starts again from the beginning", async () => {
    await scrub(14.5);
    await press("Play");
    await eventually(async () => assert.equal(await page.locator("#play").innerText(), "Play"));
    assert.ok((await seconds()) > 14.8);
    await press("Play");
    await press("Pause");
    assert.ok((await seconds()) < 14);
  });

  // The truth crosses the middle four fifths of a panel in the ten seconds from 5 s.
  it("scrubs forwards and back", async () => {
    for (const time of [12.5, 7.5, 10]) {
      await scrub(time);
      assert.equal(await seconds(), time);
      assert.ok(Math.abs((await across(0)) - (0.1 + 0.08 * (time - 5))) < 0.025, `at ${time} s`);
    }
  });

  it("shows the lag of the chosen network", async () => {
    const lag = async () => ((await across(0)) - (await across(2))) / 0.08;
    assert.ok(Math.abs(await lag()) < 0.2);
    await page.locator("#clip").selectOption(`east: network ${SLOW}`);
    assert.ok(Math.abs((await lag()) - 1) < 0.2);
  });

  it("keeps the entity that it follows in the middle", async () => {
    await scrub(7);
    await page.locator("#view").selectOption({ index: 1 });
    assert.ok(Math.abs((await across(0)) - 0.5) < 0.03);
    await page.locator("#view").selectOption("Whole world");
  });

  it("marks each update of a scheme that steps as a warp, and none of one that glides", async () => {
    await scrub(10);
    const [before10] = await warps(1);
    await press("Next warp");
    assert.deepEqual([await warps(1), await warps(2)], [[before10 + 1, 20], [0, 0]]);
    for (const canvas of [".field", ".strip"]) {
      assert.notEqual(await findColour(panel(1).locator(canvas), "--warp"), null, canvas);
      assert.equal(await findColour(panel(2).locator(canvas), "--warp"), null, canvas);
    }
  });

  it("fits a phone, with plots whose text can be read", async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), 375);
    const texts = page.locator("#plots svg:visible text");
    const sizes = await texts.evaluateAll((/** @type {SVGTextElement[]} */ all) =>
      all.map((text) => {
        const { a = 0, b = 0 } = text.getScreenCTM() ?? {};
        return Number(text.getAttribute("font-size")) * Math.hypot(a, b);
      }),
    );
    assert.ok(sizes.length > 100 && Math.min(...sizes) > 9, `${Math.min(...sizes)} px`);
  });

  it("has asked for no other file, and has met no error", () => assert.deepEqual(faults, []));
});
