// The monitor's list of peers, when players suffer and leave. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
/** @import { ChildProcess } from "node:child_process" */
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { SCREENS, assertFitsWidth, eventually, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

for (const { name: screen, viewport } of SCREENS) describe(`the monitor's peers, on a ${screen}`, { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  /** @type {ChildProcess[]} */
  const players = [];
  /** @type {string[]} */
  const faults = [];

  const rows = async () => (await page.locator("#peers tr").allInnerTexts()).map((row) => row.split("\t"));

  before(async () => {
    const host = await game.serve("experiments/avatars/avatars.ron", "--timeout-s", "120");
    browser = await launchBrowser();
    page = await openPage(browser, viewport, faults);
    await page.goto(host.url);
    // Players are numbered as they join, so each waits until the previous player has joined.
    for (const flags of [[], [], ["--network", "Network(down: (loss: 0.4))"]]) {
      players.push(await game.join(host.invite, ...flags));
      await eventually(async () => assert.equal((await rows()).length, players.length));
    }
  });

  after(() => Promise.all([game.stop(), browser?.close()]));

  it("lists first a player who loses what is sent to them, with both losses on the first screen", async () => {
    await eventually(async () => {
      const [name, condition, , , lossTo, lossFrom] = (await rows())[0];
      assert.match(`${name} ${condition}`, /^client\[2\] Lossy/);
      assert.ok(Number.parseFloat(lossTo) > 25 && Number.parseFloat(lossFrom) < 10, `${lossTo} and ${lossFrom}`);
    });
    await assertFitsWidth(page, "#peers td:nth-child(6)");
    assert.ok(((await page.locator("#peers tr").first().boundingBox())?.y ?? Infinity) < viewport.height / 2);
  });

  it("lists first a player who has gone silent, without their old figures, until they are back", async () => {
    players[1].kill("SIGSTOP");
    try {
      await eventually(async () => assert.match((await rows())[0].join(" "), /^client\[1\] Silent \d+ s – – – –/));
    } finally {
      players[1].kill("SIGCONT");
    }
    await eventually(async () => assert.equal((await rows())[0][0], "client[2]"));
  });

  it("still tells of that silence afterwards", async () => {
    await eventually(async () => assert.match((await rows())[1].join(" "), /^client\[1\] .*silent for [\d.]+\ss, \d+\ss ago/));
    await assertFitsWidth(page, "#peers td:nth-child(6)");
  });

  it("drops the rows of players who leave while a word is selected, and keeps the selection", async () => {
    await page.locator("#peers td", { hasText: "client[2]" }).selectText();
    players[0].kill("SIGINT");
    await eventually(async () => assert.equal((await rows()).length, 2));
    assert.equal(await page.evaluate(() => globalThis.getSelection()?.toString()), "client[2]");

    await page.locator("#stores td", { hasText: "client[1]" }).selectText();
    players[1].kill("SIGINT");
    await eventually(async () => assert.equal(await page.locator("#stores td", { hasText: "client[1]" }).count(), 0));
  });

  it("has had no fault", () => assert.deepEqual(faults, []));
});
