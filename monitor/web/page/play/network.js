// The sliders for delay, jitter and loss.

/** @import { Panel, Sliders } from "./api.js" */
import { byId, setText } from "../assets/dom.js";
import { send } from "./api.js";

const [delay, jitter, loss] = ["delay", "jitter", "loss"].map((id) => byId(id, HTMLInputElement));

/** A panel that was asked for before this time would drag the sliders back. */
let settledAt = 0;
let hasMoved = false;

/**
 * @param {Panel} panel
 * @param {number} askedAt
 */
export function showNetwork({ network, network_name }, askedAt) {
  if (askedAt < settledAt) return;
  delay.valueAsNumber = network.delay_ms;
  jitter.valueAsNumber = network.jitter_ms;
  loss.valueAsNumber = network.loss * 100;
  label(network);
  const name = network_name === null ? "" : `${network_name} · `;
  setText(byId("network-note", HTMLElement), `${name}each way, on every link`);
}

/** @returns {Sliders} */
function chosen() {
  return { delay_ms: delay.valueAsNumber, jitter_ms: jitter.valueAsNumber, loss: loss.valueAsNumber / 100 };
}

/** @param {Sliders} network */
function label(network) {
  setText(byId("delay-value", HTMLElement), `${Math.round(network.delay_ms)} ms`);
  setText(byId("jitter-value", HTMLElement), `${Math.round(network.jitter_ms)} ms`);
  setText(byId("loss-value", HTMLElement), `${Number((network.loss * 100).toFixed(1))}%`);
}

// One request at a time, so that the last place of a slider is the last to arrive.
byId("network", HTMLElement).addEventListener("input", async () => {
  label(chosen());
  hasMoved = true;
  if (settledAt === Infinity) return;
  settledAt = Infinity;
  while (hasMoved) {
    hasMoved = false;
    // After a failure, the next panel puts the sliders back.
    await send("network", chosen()).catch(() => {});
  }
  settledAt = performance.now();
});
