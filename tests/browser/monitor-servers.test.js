// The monitor of a real cluster, whose servers are added and drained. The steps share the page, and run in order.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { SCREENS, assertFitsWidth, eventually, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

for (const { name: screen, viewport } of SCREENS) describe(`the monitor's servers, on a ${screen}`, { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  /** @type {string[]} */
  const faults = [];

  const column = (/** @type {number} */ number) => page.locator(`#servers td:nth-child(${number})`).allInnerTexts();
  const columnIs = (/** @type {number} */ number, /** @type {string[]} */ texts) =>
    eventually(async () => assert.deepEqual(await column(number), texts));
  const button = (/** @type {string} */ name) => page.getByRole("button", { name, exact: true });
  const focused = () => page.locator(":focus").evaluate((control) => control.ariaLabel ?? control.id);
  const outcome = (/** @type {RegExp} */ pattern) =>
    eventually(async () => assert.match(await page.locator("#servers-outcome").innerText(), pattern));

  /** @param {string} server */
  async function drain(server) {
    await button(`Drain ${server}`).press("Enter");
    await page.getByRole("dialog", { name: `Drain ${server}?` }).getByRole("button", { name: "Drain" }).press("Enter");
  }

  before(async () => {
    const host = await game.serve("experiments/world/zones.ron", "--timeout-s", "120");
    await game.join(host.invite);
    browser = await launchBrowser();
    page = await openPage(browser, viewport, faults);
    await page.goto(host.url);
  });

  // An interrupted host ends the processes that it started.
  after(() => Promise.all([game.stop("SIGINT"), browser?.close()]));

  it("lists each server with its connector, zones and load", async () => {
    await columnIs(1, ["server[0]", "server[1]"]);
    await columnIs(2, ["avatars", "avatars"]);
    await columnIs(3, ["0", "1"]);
    await eventually(async () => assert.match((await column(4)).join(" "), /[1-9]\d*\/s/));
    await assertFitsWidth(page, "#servers button", "#add-buttons");
  });

  it("names the zone under the pointer, and its server", async () => {
    const { width } = (await page.locator("#map").boundingBox()) ?? assert.fail("the map is not shown");
    for (const [zone, x] of [20, width - 20].entries()) {
      await page.locator("#map").hover({ position: { x, y: 10 } });
      assert.match(await page.getByRole("tooltip").innerText(), new RegExp(`^Zone ${zone} · server\\[${zone}\\] \\d+/s$`));
    }
  });

  it("shows the host's own entities until it is asked for the whole world", async () => {
    const noteIs = (/** @type {RegExp} */ pattern) =>
      eventually(async () => assert.match(await page.locator("#map-note").innerText(), pattern));
    await noteIs(/ on this server, by /);
    const asked = page.waitForRequest(/overview\?whole_world=true$/);
    await page.getByRole("checkbox", { name: "Whole world" }).check();
    await asked;
    await noteIs(/^1 entity, by /);
    await assertFitsWidth(page, "#extent-choice");
  });

  it("drains nothing without a confirmation", async () => {
    await button("Drain server[1]").press("Enter");
    assert.equal(await focused(), "drain-cancel");
    await page.keyboard.press("Enter");
    assert.equal(await focused(), "Drain server[1]");
    await outcome(/^$/);
  });

  it("adds a server, and keeps the focus while the list changes", async () => {
    await button("Add a server").click();
    await button("Drain server[1]").focus();
    await columnIs(1, ["server[0]", "server[1]", "server[2]"]);
    assert.equal(await focused(), "Drain server[1]");
  });

  it("adds a gateway", async () => {
    await button("Add a gateway").click();
    await page.locator("#peers td", { hasText: "gateway[1]" }).waitFor();
  });

  it("drains a server, and moves the focus to the list when its row goes", async () => {
    await drain("server[1]");
    await columnIs(1, ["server[0]", "server[2]"]);
    assert.equal(await focused(), "servers-list");
  });

  it("keeps a drained host in the list, without zones", async () => {
    await drain("server[0]");
    await columnIs(5, ["Drained", "Serving"]);
    await columnIs(3, ["None", "0–1"]);
    assert.ok(await button("Drain server[0]").isDisabled());
    assert.equal(await focused(), "Drain server[0]");
  });

  it("shows why the last server cannot be drained", async () => {
    await drain("server[2]");
    await outcome(/server\[2\] is the last server.*add another first/);
  });

  it("has had no fault", () => assert.deepEqual(faults, []));
});
