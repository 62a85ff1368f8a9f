// Runs `plugsync` as a user would.

import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

const PROJECT = resolve(import.meta.dirname, "../../..");
const PROGRAM = process.env.PLUGSYNC ?? resolve(PROJECT, "target/debug/plugsync");
const START_TIME_MS = 30_000;

/** A host with a monitor, and the players who join it. */
export class Game {
  /** @type {import("node:child_process").ChildProcess[]} */
  #processes = [];

  /**
   * Starts the host, and reads what it prints.
   * @param {string} architecture
   */
  async serve(architecture) {
    const host = await this.#start("serve", architecture, "--listen", "127.0.0.1:0", "--monitor", "127.0.0.1:0");
    const options = { signal: AbortSignal.timeout(START_TIME_MS), close: ["close"] };
    let printed = "";
    for await (const [line] of on(createInterface(host.stdout), "line", options)) {
      printed += `${line}\n`;
      const invite = / join (plugsync\S+)/.exec(printed)?.[1];
      const url = /Monitor: (\S+)/.exec(printed)?.[1];
      if (invite && url) return { invite, url };
    }
    throw new Error(`the host ended without an invite and a monitor, after printing:\n${printed}`);
  }

  /** @param {string} invite */
  async join(invite) {
    (await this.#start("join", invite)).stdout.resume();
  }

  /** Ends every process that still runs. */
  async stop() {
    const running = this.#processes.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill("SIGKILL") && once(child, "exit")));
  }

  /** @param {string[]} words */
  async #start(...words) {
    const child = spawn(PROGRAM, words, { cwd: PROJECT, stdio: ["ignore", "pipe", "inherit"] });
    await once(child, "spawn");
    this.#processes.push(child);
    return child;
  }
}
