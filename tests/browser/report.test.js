// Opens the report of a real run from its file. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually, findColour, launchBrowser } from "./browser.js";
import { SCREENS, openReport, runStudy, stock, unfoldAll } from "./report-page.js";

const [STEPPING, GLIDING, SLOW] = ["<script>", "=1+1", "</script><img src=x><!--"];

/** The indices of the two schemes' panels. The better scheme comes first. */
const [GLIDES, STEPS] = [0, 1];

// The villager walks at 100 units a second, and is sent twice a second. On `east` it keeps to one line.
const EXPERIMENT = `Experiment(
    name: "<h1>",
    architecture: ${stock("villager/villager.ron")},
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

/** @type {Browser} */
let browser;
/** @type {Awaited<ReturnType<typeof runStudy>>} */
let study;

before(async () => {
  [browser, study] = await Promise.all([launchBrowser(), runStudy({ "e.ron": EXPERIMENT })]);
});
after(() => Promise.all([browser?.close(), study?.remove()]));

for (const [screen, viewport] of Object.entries(SCREENS)) {
  describe(`the report, on a ${screen}`, { timeout: 240_000 }, () => {
    /** @type {Page} */
    let page;
    /** @type {string[]} */
    const faults = [];

    const panel = (/** @type {number} */ place) => page.locator("#panels figure").nth(place);
    const seconds = async () => Number.parseFloat(await page.locator("#clock").innerText());
    const scrub = (/** @type {number} */ to) => page.locator("#time").fill(`${to * 1000}`);
    const press = (/** @type {string} */ name) => page.getByRole("button", { name }).click();
    const warps = async (/** @type {number} */ place) =>
      (await panel(place).locator(".count").innerText()).match(/\d+/g)?.map(Number) ?? [];

    /** @param {number} place A panel's index. Returns its entity's x as a share of the panel's width. */
    async function across(place) {
      const field = panel(place).locator(".field");
      const [dot, box] = [await findColour(field, "--scheme"), await field.boundingBox()];
      assert.ok(dot && box);
      return dot.x / box.width;
    }

    /** The lag in seconds. The truth crosses the middle four fifths of a panel in the ten seconds from 5 s. */
    const lagOfGliding = async () => (await seconds()) - 5 - ((await across(GLIDES)) - 0.1) / 0.08;

    before(async () => {
      page = await openReport(browser, study.url, viewport, faults);
    });

    it("opens with the scheme to start with, and has a line for each network", async () => {
      assert.equal(await page.locator("#conclusion .answer").innerText(), `Start with ${GLIDING}.`);
      const lines = page.locator("#conclusion p:has-text('By mean error') + ul li");
      assert.equal(await lines.count(), 4);
      assert.match(await lines.first().innerText(), /^On none .*=1\+1 is best, with [\d.]+ world units, then <script>/);
    });

    it("keeps names as text in the page, the replay and the plots", async () => {
      assert.deepEqual(await page.locator("h1").allInnerTexts(), ["<h1>"]);
      assert.deepEqual([await page.locator("script").count(), await page.locator("img").count()], [3, 0]);
      assert.deepEqual(await page.locator("#panels b").allInnerTexts(), [GLIDING, STEPPING]);
      assert.equal(await page.locator("#clip option").last().textContent(), `round: network ${SLOW}`);
      for (const place of ["#measurements tbody th", "figure[aria-label=fidelity] .wide text", "#architecture summary"]) {
        const texts = (await page.locator(place).allTextContents()).map((text) => text.trim());
        assert.ok(texts.includes(STEPPING) && texts.includes(GLIDING), place);
      }
    });

    it("plays, and holds still when it is paused", async () => {
      await scrub(6);
      const first = await across(GLIDES);
      await press("Play");
      await eventually(async () => assert.ok((await seconds()) > 7));
      await press("Pause");
      const pausedAt = await seconds();
      await sleep(300);
      assert.equal(await seconds(), pausedAt);
      assert.ok((await across(GLIDES)) > first + 0.05);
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

    it("scrubs forwards and back", async () => {
      for (const time of [12.5, 7.5, 10]) {
        await scrub(time);
        assert.equal(await seconds(), time);
        assert.ok(Math.abs(await lagOfGliding()) < 0.35, `at ${time} s`);
      }
    });

    it("marks each update of a scheme that steps as a warp, and none of one that glides", async () => {
      await scrub(10);
      const [before10] = await warps(STEPS);
      await panel(STEPS).getByRole("button", { name: "Next warp" }).click();
      assert.deepEqual([await warps(STEPS), await warps(GLIDES)], [[before10 + 1, 20], []]);
      assert.ok(await panel(GLIDES).getByRole("button", { name: "Next warp" }).isDisabled());
      for (const canvas of [".field", ".strip"]) {
        assert.notEqual(await findColour(panel(STEPS).locator(canvas), "--warp"), null, canvas);
        assert.equal(await findColour(panel(GLIDES).locator(canvas), "--warp"), null, canvas);
      }
    });

    it("stops at a warp once the entity has jumped", async () => {
      await panel(STEPS).getByRole("button", { name: "Next warp" }).click();
      const [landed, time] = [await across(STEPS), await seconds()];
      await scrub(Math.round(time * 10 - 2) / 10);
      // Half a second of the walk is 0.04 of the panel.
      assert.ok(Math.abs(landed - (await across(STEPS)) - 0.04) < 0.015);
    });

    it("keeps the entity that it follows in the middle", async () => {
      await scrub(7);
      await page.locator("#view").selectOption("Follow server #1");
      assert.ok(Math.abs((await across(GLIDES)) - 0.5) < 0.1);
      await page.locator("#view").selectOption("Whole world");
    });

    it("plays the chosen network, and still does after a plot's link and Back", async () => {
      await scrub(10);
      await page.locator("#clip").selectOption(`east: network ${SLOW}`);
      assert.ok(Math.abs((await lagOfGliding()) - 1) < 0.35);
      await page.locator("#plots a:visible").first().click();
      await eventually(async () => assert.match(page.url(), /\.svg$/));
      await page.goBack();
      await eventually(async () => {
        assert.equal(await page.locator("#clip").inputValue(), `east: network ${SLOW}`);
        assert.ok(Math.abs((await lagOfGliding()) - 1) < 0.35);
      });
    });

    it("is short, and has no plot of what is zero throughout", async () => {
      const height = await page.locator("html").evaluate((root) => root.scrollHeight);
      assert.ok(height < 12_000, `${height} px`);
      assert.equal(await page.locator("figure[aria-label=stall_ms]").count(), 0);
      assert.match(await page.locator("#plots").innerText(), /Zero in every trial.*stall_ms/);
    });

    it("fits the screen, with plots whose text can be read", async () => {
      await unfoldAll(page);
      assert.ok((await page.locator("html").evaluate((root) => root.scrollWidth)) <= viewport.width);
      const texts = page.locator("#plots svg:visible text");
      const sizes = await texts.evaluateAll((/** @type {SVGTextElement[]} */ all) =>
        all.map((text) => {
          const { a = 0, b = 0 } = text.getScreenCTM() ?? {};
          return Number(text.getAttribute("font-size")) * Math.hypot(a, b);
        }),
      );
      assert.ok(sizes.length > 100 && Math.min(...sizes) > 9, `${Math.min(...sizes)} px`);
    });

    it("asks for no other file, and has met no error", async () => {
      page.on("request", (request) => request.url() === study.url || faults.push(request.url()));
      await page.reload();
      assert.deepEqual(faults, []);
    });
  });
}
