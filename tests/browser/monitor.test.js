// One visit to the monitor of a real game with two players. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { SCREENS, assertFitsWidth, eventually, findColour, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

const MARKUP = "<img id=injected src=x>";

for (const { name: screen, viewport } of SCREENS) describe(`the monitor, on a ${screen}`, { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  let url = "";
  /** @type {import("node:child_process").ChildProcess} */
  let hostProcess;
  /** @type {string[]} */
  const faults = [];

  const textOf = (/** @type {string} */ selector) => page.locator(selector).innerText();
  const firstPosition = () => textOf("#stores tbody tr:first-child td:nth-child(3)");

  const outcome = (/** @type {RegExp} */ pattern) => eventually(async () => assert.match(await textOf("#swap-outcome"), pattern));
  const fieldValues = () => Promise.all(["#module", "#interval"].map((field) => page.locator(field).inputValue()));
  const swap = () => page.getByRole("button", { name: "Swap" }).click();

  /** @param {object} change What another operator asks of the connector. */
  async function swapFromElsewhere(change) {
    const [address, token] = url.split("#token=");
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const body = JSON.stringify({ connector: "avatars", ...change });
    assert.equal((await fetch(`${address}api/v1/swap`, { method: "POST", headers, body })).status, 204);
  }

  /** @param {() => Promise<string>} read */
  async function assertChanges(read) {
    const first = await read();
    await eventually(async () => assert.notEqual(await read(), first));
  }

  before(async () => {
    const host = await game.serve("experiments/avatars/avatars.ron", "--timeout-s", "120");
    ({ url, process: hostProcess } = host);
    await Promise.all([game.join(host.invite), game.join(host.invite)]);
    browser = await launchBrowser();
    page = await openPage(browser, viewport, faults);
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
      for (const row of rows) assert.match(row, /^client\[\d+\]\t[^\t]+(\t[\d.]+ [µm]?s){2}(\t[\d.]+%){2}(\t[1-9][\d.]* k?B\/s){2}$/);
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
    await page.locator("#stores td.paused").waitFor();
    assert.equal(await page.evaluate(() => globalThis.getSelection()?.toString()), await firstPosition());
    await assertChanges(() => textOf("#stores tbody tr:nth-child(2) td:nth-child(3)"));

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
    await page.getByText("Swapped avatars to Pessimistic, every 50 ms.").waitFor();
    await page.getByText("Now Pessimistic").waitFor();
    await page.getByAltText("avatars uses Pessimistic").waitFor();
    // The first change of position could still come from the old module.
    await assertChanges(firstPosition);
    await assertChanges(firstPosition);
  });

  it("shows a bad module's error as text, and keeps the module", async () => {
    await page.getByLabel("As RON").fill(`Psychic(note: "${MARKUP}")`);
    await page.getByLabel("As RON").press("Enter");
    assert.match(await textOf("#swap-outcome.failed"), /Psychic/);
    assert.doesNotMatch(await textOf("#swap-outcome"), /error:|help:|-->|`|\n/);
    assert.equal(await page.locator("#injected").count(), 0);
    assert.match(await textOf("#swap-note"), /^Now Pessimistic/);
  });

  it("offers only the modules that fit, and says why the others do not", async () => {
    const offered = await page.locator("#module-name option").allTextContents();
    assert.ok(offered.includes("Interpolation") && !offered.includes("Rollback"), String(offered));
    await page.getByText("do not fit avatars").click();
    assert.match(await page.locator("#misfits dt", { hasText: "Rollback" }).locator("+ dd").innerText(), /rules/);
    await assertFitsWidth(page, "#misfits dd", "#interval", "#swap button");
  });

  it("takes an interval with its unit, confirms what was set, and refuses any other text", async () => {
    await page.locator("#module").fill("NonPredictive");
    await page.locator("#interval").fill("2s");
    await swap();
    await outcome(/^Swapped avatars to NonPredictive, every 2000 ms\.$/);
    assert.deepEqual(await fieldValues(), ["NonPredictive", "2000 ms"]);
    await page.locator("#interval").fill("1,5");
    await swap();
    await outcome(/^Give the interval as in 50 ms/);
  });

  it("follows another operator in each field that the user has not edited", async () => {
    await page.locator("#interval").fill("70");
    await swapFromElsewhere({ module: "Adaptive" });
    await outcome(/^Changed from elsewhere: avatars now runs Adaptive, every 2000 ms/);
    assert.deepEqual(await fieldValues(), ["Adaptive", "70"]);
    await swap();
    await outcome(/^Swapped avatars to Adaptive, every 70 ms/);

    await page.locator("#module-name").selectOption("NonPredictive");
    await swapFromElsewhere({ module: "Adaptive", interval_ms: 40 });
    await outcome(/^Changed from elsewhere/);
    await swap();
    await outcome(/^Swapped avatars to NonPredictive, every 40 ms/);
  });

  it("shows a swap as pending while the host is suspended", async () => {
    await page.locator("#module").fill("DeadReckoning");
    hostProcess.kill("SIGSTOP");
    try {
      await swap();
      await page.getByRole("alert").getByText("The node is gone").waitFor();
      await outcome(/^Pending/);
    } finally {
      hostProcess.kill("SIGCONT");
    }
    await outcome(/avatars (to|now runs) DeadReckoning/);
  });

  it("asks the node what came of a swap whose answer was lost", async () => {
    await page.evaluate(() => {
      const { fetch } = globalThis;
      globalThis.fetch = async (...request) => {
        const response = await fetch(...request);
        if (String(request[0]).endsWith("swap")) throw new TypeError("the connection broke");
        return response;
      };
    });
    await page.locator("#module").fill("Adaptive");
    await swap();
    await outcome(/^Unconfirmed, but avatars now runs Adaptive/);
  });

  it("shows names as text", async () => {
    const viewer = await browser.newPage();
    await viewer.addInitScript((markup) => {
      const { fetch } = globalThis;
      globalThis.fetch = async (address, options) => {
        const response = await fetch(String(address).replace(/store=[^&]*/, "store=server.avatars"), options);
        return new Response((await response.text()).replace(/avatars|Avatar|client|server|velocity/g, markup));
      };
    }, MARKUP);
    await viewer.goto(url);
    for (const place of ["h1", "#legend", "#connector", "#peers", "#stores h2", "#stores thead", "#stores tbody"]) {
      await viewer.locator(place, { hasText: MARKUP }).waitFor();
    }
    assert.equal(await viewer.locator("#injected").count(), 0);
    await viewer.close();
  });

  it("says when the node is gone", async () => {
    await game.stop();
    await page.getByRole("alert").getByText("The node is gone").waitFor();
  });

  it("has thrown no error, and kept to its content security policy", () => assert.deepEqual(faults, []));
});
