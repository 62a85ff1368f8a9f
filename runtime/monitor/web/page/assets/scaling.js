// Adds and drains servers, and reports what the host answers.

/** @import { ScalableWorkspace } from "./api.js" */
import { HttpError, sendAddServer, sendDrain } from "./api.js";
import { byId, element, sentence, setText } from "./dom.js";

const addButtons = byId("add-buttons", HTMLElement);
const outcome = byId("servers-outcome", HTMLOutputElement);
const dialog = byId("drain", HTMLDialogElement);

/** The server that the dialog asks about. */
let serverToDrain = "";
let isPending = false;

/** @param {ScalableWorkspace[]} workspaces */
export function offerWorkspaces(workspaces) {
  const contents = JSON.stringify(workspaces);
  // Replacing the buttons would lose the keyboard's focus.
  if (addButtons.dataset.contents === contents) return;
  addButtons.dataset.contents = contents;
  addButtons.replaceChildren(...workspaces.map(addButton));
}

/** @param {string} server */
export function confirmDrain(server) {
  if (isPending) return;
  serverToDrain = server;
  setText(byId("drain-title", HTMLElement), `Drain ${server}?`);
  dialog.showModal();
}

/**
 * Closes the dialog if its server has left, since a new server could take the same name.
 * @param {(string | null)[]} servers
 */
export function cancelDrainUnlessAmong(servers) {
  if (!dialog.open || servers.includes(serverToDrain)) return;
  dialog.close();
  report(`\`${serverToDrain}\` has left already`, "pending");
}

/** @param {ScalableWorkspace} scalable */
function addButton({ workspace, gateway }) {
  const kind = gateway ? "gateway" : "server";
  const next = gateway ? "The host prints its invite" : "It is listed here";
  const accepted = `asked for another \`${workspace}\`. ${next} once it has joined`;
  const onclick = () => send(() => sendAddServer(workspace), accepted);
  return element("button", { onclick }, workspace === kind ? `Add a ${kind}` : `Add a ${kind} to ${workspace}`);
}

/**
 * Sends one change at a time, and reports its outcome.
 * @param {() => Promise<void>} change
 * @param {string} accepted
 */
async function send(change, accepted) {
  if (isPending) return;
  isPending = true;
  report("pending: the host has not answered yet", "pending");
  try {
    await change();
    report(accepted);
  } catch (error) {
    report(error instanceof HttpError ? error.message : "no answer from the host. The change may still take effect", "failed");
  }
  isPending = false;
}

/**
 * @param {string} message
 * @param {"" | "pending" | "failed"} look
 */
function report(message, look = "") {
  outcome.replaceChildren(...sentence(message));
  outcome.className = look;
}

byId("drain-cancel", HTMLButtonElement).addEventListener("click", () => dialog.close());
byId("drain-confirm", HTMLButtonElement).addEventListener("click", () => {
  dialog.close();
  send(() => sendDrain(serverToDrain), `started to drain \`${serverToDrain}\``);
});
