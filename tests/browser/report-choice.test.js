// Makes a choice from the report of a recording, with a sweep and requirements. The steps share the page.

/** @import { Browser, Locator, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import { NO_PRINT, findColour, launchBrowser } from "./browser.js";
import { SCREENS, openReport, runStudy, stock } from "./report-page.js";

// The flag stands still, the runner goes at 100 units a second, and the sleeper starts to do so at 8 s.
const RECORDING = Array.from({ length: 16 }, (_, time) =>
  [`${time},flag,0,0`, `${time},runner,${100 * time},200`, `${time},sleeper,${100 * Math.max(0, time - 8)},400`].join("\n"),
);

// `plain` is 100 × (interval / 2 + delay) behind what moves. Only at 50 ms is that within the limit on every network.
const EXPERIMENT = `Experiment(
    name: "choice",
    architecture: ${stock("villager/villager.ron")},
    duration_s: 14,
    replications: 3,
    warp_threshold: 3,
    schemes: {"late": {"villagers": Interpolation}, "plain": {"villagers": NonPredictive}},
    networks: {"near": Network(delay: Constant(ms: 10)), "far": Network(delay: Constant(ms: 40))},
    workloads: {"laps": {
        "server.game.behaviour": Recording(file: "laps.csv"), "server.game.rate_hz": 201, "client.game.rate_hz": 61,
    }},
    sweep: {"villagers.interval_ms": [200, 100, 50, 500]},
    requirements: {"villagers": {
        "fidelity": AtMost(4.5), "fidelity_p95": AtMost(60), "wire_bytes_per_s": AtMost(9000), "stall_ms": AtMost(0),
        "stalest_ms": AtMost(2000), "missing": AtMost(0.1),
    }},
)`;

// Under `Pessimistic`, the players take other paths than under prediction.
const ARENA = `Experiment(
    name: "arena",
    architecture: ${stock("arena/game.ron")},
    duration_s: 20,
    replications: 1,
    networks: {"low": "low"},
    schemes: {"prediction": {"arena": ClientPrediction}, "pessimistic": {"arena": Pessimistic}},
)`;

// The wide study has 520 choices, too many for a table. The best has the shortest interval, which is last in the grid.
const LONG_NAME = "extrapolating_with_a_lengthy_name";
const WIDE = `Experiment(
    name: "wide",
    architecture: ${stock("villager/villager.ron")},
    duration_s: 8,
    replications: 2,
    networks: {"metropolitan_cable": Network(delay: Constant(ms: 10))},
    schemes: {"interpolating_with_a_lengthy_name": {"villagers": Interpolation}, "${LONG_NAME}": {"villagers": NonPredictive}},
    sweep: {"villagers.interval_ms": [${Array.from({ length: 259 }, (_, place) => 900 - place)}, 20]},
    requirements: {"villagers": {"fidelity_p95": AtMost(500), "worst_reader.fidelity": AtMost(40)}},
)`;

const LONE = `Experiment(name: "lone", architecture: ${stock("villager/villager.ron")}, duration_s: 20, replications: 1)`;

/** @type {Browser} */
let browser;
/** @type {Awaited<ReturnType<typeof runStudy>>[]} */
let studies = [];

before(async () => {
  browser = await launchBrowser();
  const choice = await runStudy({ "e.ron": EXPERIMENT, "laps.csv": ["t,id,x,y", ...RECORDING].join("\n") });
  studies = [choice, await runStudy({ "e.ron": ARENA }), await runStudy({ "e.ron": LONE }), await runStudy({ "e.ron": WIDE })];
});
after(() => Promise.all([browser?.close(), ...studies.map((study) => study.remove())]));

for (const [screen, viewport] of Object.entries(SCREENS)) {
  describe(`choosing from a report, on a ${screen}`, { timeout: 240_000 }, () => {
    /** @type {Page} */
    let page;
    /** @type {string[]} */
    const faults = [];

    const requirements = () => page.locator("#findings table").first();
    const names = (/** @type {Locator} */ rows) =>
      rows.evaluateAll((all) => all.map((row) => Array.from(row.querySelectorAll("th"), (cell) => cell.textContent).join(" ")));

    async function assertVerdictsBesideNames() {
      const tables = await page.locator("#findings table:has(.verdict)").all();
      assert.equal(tables.length, 2);
      for (const table of tables) {
        const row = table.locator("tbody tr").first();
        for (const cell of await row.locator("th, .verdict").all()) {
          const box = await cell.boundingBox();
          assert.ok(box && box.x >= 0 && box.x + box.width <= viewport.width, await cell.innerText());
        }
      }
    }

    before(async () => {
      page = await openReport(browser, studies[0].url, viewport, faults);
    });

    it("says on the first screen what to use, why, and at what price", async () => {
      const parts = await page.locator("#conclusion > *").evaluateAll((all) =>
        all.map((part) => ({ text: part.textContent ?? "", bottom: part.getBoundingClientRect().bottom })),
      );
      const seen = parts.filter(({ bottom }) => bottom <= viewport.height).map(({ text }) => text).join(" ");
      assert.match(seen, /Use plain \(villagers.interval_ms=50\)\. It alone meets every requirement/);
      assert.match(seen, /The next best, .* breaks the limit on the mean error/);
      assert.match(seen, /is [\d.]+( ± [\d.]+)? world units, and the experiment asks for at most 4.5/);
      assert.match(seen, /visibly jumps .* times a second.*link carries \d+.* bytes a second/s);
    });

    it("gives the RON to use, and explains its terms", async () => {
      assert.equal(await page.locator("#conclusion pre").innerText(), "cccm: NonPredictive,\ninterval_ms: 50,");
      const text = await page.locator("#conclusion").innerText();
      assert.match(text, /Mean error \(fidelity, world units\): The mean distance from shown to true position/);
      assert.match(text, /visibly jumps if its step in one frame is off by more than 3 world units/);
    });

    it("replays the recommendation first, with the recording's names", async () => {
      assert.deepEqual(await page.locator("#panels b").allInnerTexts(), ["plain", "late"]);
      assert.match(await page.locator("#replay .note").first().innerText(), /interval_ms=50\./);
      const views = await page.locator("#view option").allTextContents();
      assert.deepEqual(views, ["Whole world", "Follow flag", "Follow runner", "Follow sleeper"]);
      // The runner jumps at each of 20 updates a second, for the 9 s after the warm-up.
      await page.locator("#view").selectOption("Follow runner");
      const count = await page.locator("#panels .count").first().innerText();
      assert.ok(Math.abs(Number(count.split(" ").at(-1)) - 180) < 5, count);
    });

    it("goes to the next warp of the entity that it follows", async () => {
      const panel = page.locator("#panels figure").first();
      await page.locator("#view").selectOption("Follow sleeper");
      await panel.getByRole("button", { name: "Next warp" }).click();
      const time = Number.parseFloat(await page.locator("#clock").innerText());
      assert.ok(time > 8 && time < 8.3, `${time} s`);
      assert.notEqual(await findColour(panel.locator(".field"), "--warp"), null);
      await page.locator("#view").selectOption("Follow flag");
      assert.ok(await panel.getByRole("button", { name: "Next warp" }).isDisabled());
    });

    it("shows a row's names and its verdict together", assertVerdictsBesideNames);

    it("does so in print too", { skip: NO_PRINT }, async () => {
      await page.emulateMedia({ media: "print" });
      await assertVerdictsBesideNames();
      const widths = await requirements().evaluate((table) => [table.scrollWidth, table.parentElement?.clientWidth ?? 0]);
      assert.ok(widths[0] <= widths[1]);
      await page.emulateMedia({ media: "screen" });
    });

    it("tells met from broken by colour", async () => {
      const colour = (/** @type {string} */ verdict) =>
        requirements().locator(`.verdict.${verdict}`).first().evaluate((cell) => globalThis.getComputedStyle(cell).color);
      assert.notEqual(await colour("met"), await colour("broken"));
    });

    it("finds a row by its names, or by its verdict", async () => {
      const [filter, rows] = [page.locator("#findings .filter").first(), requirements().locator("tbody tr:visible")];
      assert.equal(await rows.count(), 16);
      await filter.locator("input").fill("Pla far 50");
      assert.deepEqual(await names(rows), ["plain far laps 50"]);
      await filter.locator("input").fill("far");
      await filter.locator("select").selectOption("met");
      assert.deepEqual(await names(rows), ["plain far laps 50"]);
      assert.equal(await filter.locator("output").innerText(), "1 of 16 rows");
    });

    it("gives each table's metrics their units and meanings, and links to files that exist", async () => {
      assert.match((await requirements().locator("thead").textContent()) ?? "", /fidelity at most 4.5 world units/);
      assert.match(await page.locator("#findings").innerText(), /stalest_ms, ms\): The greatest age of a change/);
      const links = await page.locator("#findings a, #files a").evaluateAll((/** @type {HTMLAnchorElement[]} */ all) =>
        all.map((link) => link.href),
      );
      assert.ok(links.every((link) => existsSync(new URL(link))));
      for (const file of ["requirements.csv", "comparisons.csv", "summary.csv", "tables.tex"]) {
        assert.ok(links.some((link) => link.endsWith(file)), file);
      }
    });

    it("draws a scheme without error on its own true path", async () => {
      const arena = await openReport(browser, studies[1].url, viewport, faults);
      assert.deepEqual(await arena.locator("#panels b").allInnerTexts(), ["prediction", "pessimistic"]);
      await arena.getByText("Its path, on").first().click();
      const areOnPath = await arena.locator("figure[aria-label=arena-path-low] svg:visible").evaluate((svg) => {
        const paths = Array.from(svg.querySelectorAll("polyline")).filter((line) => line.getAttribute("stroke") === "#D2D2D2");
        const dots = Array.from(svg.querySelectorAll("circle")).filter((dot) => dot.getAttribute("fill") === "#E69F00");
        return dots.map(({ cx, cy }) =>
          paths.some((path) => Array.from(path.points).some(({ x, y }) => x === cx.baseVal.value && y === cy.baseVal.value)),
        );
      });
      assert.ok(areOnPath.length > 5 && areOnPath.every(Boolean), `${areOnPath}`);
      await arena.close();
    });

    it("gives a lone scheme's panel the width of the page, or the height of the screen", async () => {
      const lone = await openReport(browser, studies[2].url, viewport, faults);
      const box = await lone.locator("#panels .field").boundingBox();
      assert.ok(box && (box.width > 0.85 * viewport.width || box.height > 0.7 * viewport.height), JSON.stringify(box));
      await lone.close();
    });

    it("keeps the recommended rows of a cut table, counts all, and shows verdicts beside long names", async () => {
      const wide = await openReport(browser, studies[3].url, viewport, faults);
      assert.equal(await wide.locator("#conclusion .answer").innerText(), `Use ${LONG_NAME} (villagers.interval_ms=20).`);
      for (const table of await wide.locator("table").all()) assert.match((await names(table.locator("tbody tr").first()))[0], /extrapolating.* 20$/);
      const filter = wide.locator("#measurements .filter").first();
      await filter.locator("input").fill("extra 20");
      assert.match(await filter.locator("output").innerText(), /^1 of 520 rows\. .* the 20 that are only in the CSV/);
      const box = await wide.locator("#findings .scrolls").last().evaluate((frame) => [frame.scrollWidth, frame.clientWidth]);
      assert.ok(box[0] <= box[1], `${box}`);
      await wide.close();
    });

    it("has met no error", () => assert.deepEqual(faults, []));
  });
}
