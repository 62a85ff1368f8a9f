// The chat: the lines from the player's actor, and the player's input. Both are only ever shown as text.

/** @import { Panel } from "./api.js" */
import { HttpError } from "../assets/api.js";
import { byId, element, sentence } from "../assets/dom.js";
import { send } from "./api.js";

const MAX_LINES = 1000;

const card = byId("lines-card", HTMLElement);
const list = byId("lines", HTMLOListElement);
const input = byId("line", HTMLInputElement);
const errorOutput = byId("line-complaint", HTMLOutputElement);
let linesShown = 0;
let lastSent = "";

export function listenToLines() {
  byId("line-form", HTMLFormElement).addEventListener("submit", submit);
  input.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" || input.value !== "") return;
    event.preventDefault();
    input.value = lastSent;
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || card.hidden || document.activeElement?.matches("input, select, button")) return;
    event.preventDefault();
    input.focus();
  });
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const text = input.value;
  input.value = "";
  errorOutput.replaceChildren();
  byId("field", HTMLCanvasElement).focus({ preventScroll: true });
  if (text.trim() === "") return;
  lastSent = text;
  list.scrollTop = list.scrollHeight;
  try {
    await send("line", { text });
  } catch (error) {
    input.value = `${text} ${input.value}`.trimEnd();
    errorOutput.append(...sentence(`not sent: ${error instanceof HttpError ? error.message : "the game did not answer"}`));
  }
}

/**
 * Adds the new lines. The list follows them unless the player has scrolled up to read.
 * @param {Panel} panel
 */
export function showLines({ lines, lines_told = 0 }) {
  card.hidden = lines === undefined;
  if (lines === undefined || lines_told <= linesShown) return;
  const isAtEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 4;
  list.append(...lines.slice(linesShown - lines_told).map((line) => element("li", {}, line)));
  linesShown = lines_told;
  while (list.children.length > MAX_LINES) list.firstElementChild?.remove();
  if (isAtEnd) list.scrollTop = list.scrollHeight;
}
