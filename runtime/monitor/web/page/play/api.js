// The routes of `plugsync play`, and the shapes of their answers.

/** @import { Field, Value } from "../assets/api.js" */
import { request } from "../assets/api.js";

/**
 * @typedef {"done" | "won" | "lost" | "refused"} VerdictKind
 * @typedef {{ serial: number, connector: number, ruling: VerdictKind, overturns: VerdictKind | null }} VerdictEvent
 * @typedef {{ started_ms: number, time_s: number, layers: Layer[], news: VerdictEvent[], ending: string | null }} Frame
 * @typedef {{ delay_ms: number, jitter_ms: number, loss: number }} Sliders
 * @typedef {{ won: number, lost: number, refused: number, overturned: number }} Score
 * @typedef {{ name: string, label: string, unit: string, about: string, value: number | null }} MetricReading
 * @typedef {{ name: string, module: string, modules: string[], score: Score | null, metrics: MetricReading[] }} ConnectorPanel
 */

/**
 * @typedef {object} Figure An entity.
 * @property {string} id
 * @property {string} owner
 * @property {"own" | "other" | "world"} side
 * @property {boolean} is_steered
 * @property {boolean} is_thing
 * @property {number[]} at
 * @property {number | null} heading
 * @property {Value[]} values
 */

/**
 * @typedef {object} Layer The entities of one sync connector.
 * @property {string} name
 * @property {boolean} has_positions
 * @property {number} entities How many there are, which may be more than are shown.
 * @property {number | null} waiting_ms
 * @property {Field[]} fields
 * @property {Figure[]} shown
 * @property {Figure[]} truth
 */

/**
 * @typedef {object} Panel
 * @property {string} architecture
 * @property {string} player
 * @property {{ workspace: string, action: string | null } | null} steering Null if the player only watches.
 * @property {number[][] | null} extent
 * @property {Sliders} network
 * @property {string} network_name
 * @property {boolean} is_network_changed
 * @property {boolean} is_behind
 * @property {number} window_s
 * @property {ConnectorPanel[]} connectors
 * @property {string[]} [lines] The latest lines, if the game has a chat.
 * @property {number} [lines_told] How many lines there have been in all.
 */

/** A game sends 50 frames a second or more, unless its computer is swamped. */
const SILENCE_MS = 4000;

/**
 * The newest frame, each time that some arrive, until the game ends the stream.
 * @returns {AsyncGenerator<Frame>}
 */
export async function* streamFrames() {
  const controller = new AbortController();
  const watch = () => setTimeout(() => controller.abort(), SILENCE_MS);
  let watchdog = watch();
  try {
    const { body } = await request("frames", { signal: controller.signal });
    if (body === null) throw new Error("this browser cannot read a stream");
    const [reader, decoder] = [body.getReader(), new TextDecoder()];
    let unfinished = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      const lines = (unfinished + decoder.decode(chunk.value, { stream: true })).split("\n");
      unfinished = lines.pop() ?? "";
      if (lines.length > 0) yield JSON.parse(lines[lines.length - 1]);
    }
  } finally {
    clearTimeout(watchdog);
    controller.abort();
  }
}

/** @returns {Promise<Panel>} */
export async function fetchPanel() {
  return (await request("state")).json();
}

/** @returns {Promise<number[][][]>} Two opposite corners of each wall. */
export async function fetchWalls() {
  return (await request("walls")).json();
}

/**
 * @param {"keys" | "line" | "network" | "swap"} route
 * @param {object} body
 */
export async function send(route, body) {
  await request(route, { method: "POST", body: JSON.stringify(body) });
}
