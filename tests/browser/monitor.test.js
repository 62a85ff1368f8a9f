// One visit to the monitor of a real game with two players. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { eventually, findColour, launchBrowser } from "./browser.js";
import { Game } from "./game.js";

const MARKUP = "<img id=injected src=x>";

describe("the monitor", { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  let url = "";
  /** @type {string[]} */
  const faults = [];

  const textOf = (/** @type {string} */ selector) => page.locator(selector).innerText();
  const firstPosition = () => textOf("#stores tbody tr:first-child td:nth-child(3)");

  /** @param {() => Promise<string>} read */
  async function assertChanges(read) {
    const first = await read();
    await eventually(async () => assert.notEqual(await read(), first));
  }

  before(async () => {
    const host = await game.serve("experiments/avatars/avatars.ron");
    url = host.url;
    await Promise.all([game.join(host.invite), game.join(host.invite)]);
    browser = await launchBrowser();
    page = await browser.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security Policy/i.test(message.text()) && faults.push(message.text()));
    await page.goto(url);
  });

  after(() => Promise.all([game.stop(), browser?.close()]));

  it("says how to get in without the token, and shows no data", async () => {
    const stranger = await browser.newPage();
    await stranger.goto(url.split("#")[0]);
    await stranger.getByRole("heading", { name: "This monitor needs its token" }).waitFor();
    assert.doesNotMatch(await stranger.content(), /avatars/);
    await stranger.close();
  });

  it("draws the architecture", async () => {
    const drawing = page.getByAltText("avatars uses DeadReckoning");
    await eventually(async () => {
      assert.ok(await drawing.evaluate((/** @type {HTMLImageElement} */ image) => image.naturalWidth > 0));
    });
  });

  it("lists both peers, with round trip, loss and bandwidth", () =>
    eventually(async () => {
      const rows = await page.locator("#peers tr").allInnerTexts();
      assert.equal(rows.length, 2);
      for (const row of rows) assert.match(row, /^client\[\d+\]\t[\d.]+ [µm]?s\t[\d.]+%(\t[1-9][\d.]* k?B\/s){2}$/);
    }));

  it("shows tick time", async () => {
    await assertChanges(() => textOf("#ticks-note"));
    assert.match(await textOf("#tick-mean"), /^[\d.]+ [µm]?s$/);
  });

  it("moves each player's avatar on the map", async () => {
    await eventually(async () => assert.equal(await page.locator("#legend li").count(), 2));
    for (const owner of ["--owner-0", "--owner-1"]) {
      /** @type {{ x: number, y: number } | null} */
      let first = null;
      await eventually(async () => {
        const now = await findColour(page.locator("#map"), owner);
        first ??= now;
        assert.ok(first && now && Math.hypot(now.x - first.x, now.y - first.y) > 20, `${owner} does not move`);
      });
    }
  });

  it("moves them in the store's table", async () => {
    await eventually(async () => assert.equal(await page.locator("#stores tbody tr").count(), 2));
    assert.match(await firstPosition(), /^\(-?[\d.]+, -?[\d.]+\)$/);
    await assertChanges(firstPosition);
  });

  it("keeps what the user selects or types while it polls", async () => {
    await page.locator("#stores tbody td:nth-child(3)").first().selectText();
    const selected = await firstPosition();
    await assertChanges(() => textOf("#ticks-note"));
    assert.equal(await page.evaluate(() => globalThis.getSelection()?.toString()), selected);

    await page.getByLabel("As RON").fill("Half(typed");
    await assertChanges(firstPosition);
    assert.equal(await page.getByLabel("As RON").inputValue(), "Half(typed");
  });

  it("swaps the module, and the game goes on", async () => {
    await page.locator("#module-name").selectOption("Pessimistic");
    const [drawing] = await Promise.all([
      page.waitForResponse("**/architecture.svg"),
      page.getByRole("button", { name: "Swap" }).click(),
    ]);
    assert.ok(drawing.ok());
    await page.getByText("Swapped avatars to Pessimistic.").waitFor();
    await page.getByText("Now Pessimistic").waitFor();
    await page.getByAltText("avatars uses Pessimistic").waitFor();
    // The first change could still be the old module's.
    await assertChanges(firstPosition);
    await assertChanges(firstPosition);
  });

  it("shows a bad module's error as text, and keeps the module", async () => {
    await page.getByLabel("As RON").fill(`Psychic(note: "${MARKUP}")`);
    await page.getByLabel("As RON").press("Enter");
    assert.match(await textOf("#swap-outcome.failed"), /Psychic/);
    assert.equal(await page.locator("#injected").count(), 0);
    assert.match(await textOf("#swap-note"), /^Now Pessimistic/);
  });

  it("shows names as text", async () => {
    const viewer = await browser.newPage();
    await viewer.route("**/api/v1/state", async (route) => {
      const state = await (await route.fetch()).text();
      await route.fulfill({ body: state.replace(/avatars|Avatar|client|server|velocity/g, MARKUP) });
    });
    await viewer.goto(url);
    for (const place of ["h1", "#legend", "#connector", "#peers", "#stores h2", "#stores thead", "#stores tbody"]) {
      await viewer.locator(place, { hasText: MARKUP }).waitFor();
    }
    assert.equal(await viewer.locator("#injected").count(), 0);
    await viewer.unrouteAll({ behavior: "wait" });
    await viewer.close();
  });

  it("says when the node is gone", async () => {
    await game.stop();
    await page.getByRole("alert").getByText("The node is gone").waitFor();
  });

  it("has thrown no error, and kept to its content security policy", () => assert.deepEqual(faults, []));
});
