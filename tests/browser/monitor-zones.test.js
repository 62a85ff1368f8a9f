// Grids and servers that are costly to run for real, put into the state of a real monitor on its way to the page.

/** @import { Browser, Page } from "playwright-core" */
import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";
import { SCREENS, eventually, findColour, launchBrowser, openPage } from "./browser.js";
import { Game } from "./game.js";

const MARKUP = "<img id=injected src=x>";
const GRID = { plane: "XY", origin: [0, 0], area: [900, 600], columns: 3, rows: 2, fringe: 0 };

/**
 * @param {string} name
 * @param {number[]} zones
 */
function master(name, zones) {
  return { name, server: name, connector: "avatars", zones, load: 10, draining: false, drained: false };
}

describe("the monitor's zones", { timeout: 240_000 }, () => {
  const game = new Game();
  /** @type {Browser} */
  let browser;
  /** @type {Page} */
  let page;
  let url = "";
  /** @type {string[]} */
  const faults = [];

  /**
   * @param {object | null} zones
   * @param {object[]} masters
   * @param {(string | number)[][]} points Each is an id, an owner, x, y and z.
   * @param {object[]} further Further connectors.
   */
  async function open(zones, masters, points = [], further = []) {
    page = await openPage(browser, SCREENS[0].viewport, faults);
    await page.addInitScript((given) => {
      const { fetch } = globalThis;
      globalThis.fetch = async (address, options) => {
        const response = await fetch(address, options);
        if (!String(address).endsWith("overview")) return response;
        const state = await response.json();
        [state.connectors[0].zones, state.masters, state.stores[0].points] = [given.zones, given.masters, given.points];
        state.stores[0].points_z = given.points.map((point) => point[4]);
        state.connectors.push(...given.further);
        return Response.json(state);
      };
    }, { zones, masters, points, further });
    await page.goto(url);
    await page.locator("#stores h2").waitFor();
  }

  /** @param {{ x: number, y: number }} position */
  async function tooltipAt(position) {
    await page.locator("#map").hover({ position });
    return page.getByRole("tooltip").innerText();
  }

  /**
   * The colours in a short row of the map's pixels, without those of thin lines.
   * @param {{ x: number, y: number }} start
   */
  function tintsFrom(start) {
    return page.locator("#map").evaluate((/** @type {HTMLCanvasElement} */ map, { x, y }) => {
      const pixels = [...new Uint32Array(map.getContext("2d")?.getImageData(x, y, 50, 1).data.buffer ?? new ArrayBuffer(0))];
      return [...new Set(pixels)].filter((tint) => pixels.filter((pixel) => pixel === tint).length > 8);
    }, start);
  }

  before(async () => {
    ({ url } = await game.serve("experiments/avatars/avatars.ron"));
    browser = await launchBrowser();
  });

  afterEach(async () => {
    await page.close();
    assert.deepEqual(faults.splice(0), []);
  });

  after(() => Promise.all([game.stop(), browser?.close()]));

  it("has no list of servers without masters", async () => {
    await open(null, []);
    assert.ok(await page.locator("#servers-card").isHidden());
  });

  it("offers no drain for a master outside a cluster", async () => {
    await open(null, [{ ...master("client[0]", [0]), server: null }]);
    assert.match(await page.locator("#servers").innerText(), /Whole world/);
    assert.equal(await page.locator("#servers button").count(), 0);
  });

  it("tints zones by server, numbers rows upwards, and stripes a shared zone", async () => {
    await open(GRID, [master("a", [0, 2, 3]), master("b", [1, 3, 4, 5])]);
    const corners = [{ x: 50, y: 420 }, { x: 640, y: 420 }, { x: 50, y: 9 }, { x: 640, y: 9 }];
    const tooltips = [];
    for (const corner of corners) tooltips.push(await tooltipAt(corner));
    assert.deepEqual(tooltips, ["Zone 0 · a 10/s", "Zone 2 · a 10/s", "Zone 3 · a 10/s · b 10/s", "Zone 5 · b 10/s"]);
    const [first, third, shared, last] = await Promise.all(corners.map(tintsFrom));
    assert.deepEqual(first, third);
    assert.notDeepEqual(first, last);
    assert.deepEqual([first.length, shared.length, last.length], [1, 2, 1]);
  });

  it("puts entities and zones on the grid's plane, from its origin, with its fringe", async () => {
    const grid = { ...GRID, plane: "XZ", origin: [-2000, 5000], fringe: 20 };
    await open(grid, [master("global", [6]), master("a", [0, 1, 2, 3, 4, 5])], [["1.0.0#0", "client", -1850, 7, 5400]]);
    assert.match(await page.locator("#map-note").innerText(), /by x and z/);
    const entity = (await findColour(page.locator("#map"), "--owner-0")) ?? assert.fail("the entity is not drawn");
    assert.match(await tooltipAt(entity), /\(-1850\.0, 5400\.0\)/);
    assert.equal(await tooltipAt({ x: entity.x, y: entity.y - 30 }), "Zone 3 · a 10/s");
    assert.equal(await tooltipAt({ x: entity.x, y: 224 }), "Fringe · global 10/s");
    assert.deepEqual(await page.locator("#servers .zones").allInnerTexts(), ["fringe", "0–5"]);
  });

  it("shows the zones of the connector that the user picks", async () => {
    const items = { name: "items", module: "DeadReckoning", interval_ms: 50, zones: { ...GRID, plane: "YZ" } };
    await open(GRID, [master("a", [3]), { ...master("b", [3]), connector: "items" }], [], [items]);
    assert.equal(await tooltipAt({ x: 50, y: 9 }), "Zone 3 · a 10/s");
    await page.getByLabel("Zones of").selectOption("items");
    await page.locator("#map-note", { hasText: "by y and z" }).waitFor();
    assert.equal(await tooltipAt({ x: 50, y: 9 }), "Zone 3 · b 10/s");
  });

  it("lists 512 servers of 4,096 zones, in ranges", async () => {
    const scattered = Array.from({ length: 2048 }, (_, place) => 2 * place);
    const others = Array.from({ length: 510 }, (_, place) => master(`server[${place}]`, [8 * place + 1]));
    await open({ ...GRID, columns: 64, rows: 64 }, [master("a", [0, 1, 2, 3, 7]), master("b", scattered), ...others]);
    const zones = await page.locator("#servers .zones").allTextContents();
    assert.deepEqual([zones.length, zones[0], zones[1]], [512, "0–3, 7", "0, 2, 4, 6, 8, 10, 12, 14 and 2,040 more"]);
  });

  it("shows a server's name as text", async () => {
    await open(GRID, [master(MARKUP, [0])]);
    await page.locator("#servers button").click();
    assert.equal(await page.locator("#drain-title").innerText(), `Drain ${MARKUP}?`);
    await page.locator("#drain-confirm").click();
    await eventually(async () => assert.match(await page.locator("#servers-outcome.failed").innerText(), /<img id=injected/));
    assert.equal(await page.locator("#injected").count(), 0);
  });
});
