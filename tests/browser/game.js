// Runs `plugsync` as a user would.

import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

const PROJECT = resolve(import.meta.dirname, "../..");
export const PROGRAM = process.env.PLUGSYNC ?? resolve(PROJECT, "target/debug/plugsync");
const START_TIME_MS = 30_000;

/** A host with a monitor and the players who join it, or a game for a person. */
export class Game {
  /** @type {import("node:child_process").ChildProcess[]} */
  #processes = [];
  /** Variables for the processes that are started from now on. */
  environment = {};

  /**
   * Starts the host, and reads what it prints.
   * @param {string[]} words
   */
  async serve(...words) {
    const host = await this.#start("serve", ...words, "--listen", "127.0.0.1:0", "--monitor", "127.0.0.1:0");
    const [invite, url] = await firstMatches(host, [/ join (plugsync\S+)/, /Monitor: (\S+)/]);
    return { invite, url, process: host };
  }

  /**
   * Starts a game for a person, and gives its address.
   * @param {string[]} words
   */
  async play(...words) {
    const [url] = await firstMatches(await this.#start("play", ...words), [/Play: (\S+)/]);
    return url;
  }

  /** @param {string[]} words An invite, and any flags. */
  async join(...words) {
    const player = await this.#start("join", ...words);
    player.stdout.resume();
    return player;
  }

  /**
   * Ends every process that still runs.
   * @param {NodeJS.Signals} signal
   */
  async stop(signal = "SIGKILL") {
    const running = this.#processes.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => child.kill(signal) && once(child, "exit")));
  }

  /** @param {string[]} words */
  async #start(...words) {
    const env = { ...process.env, PLUGSYNC_LOG: "error", ...this.environment };
    const child = spawn(PROGRAM, words, { cwd: PROJECT, env, stdio: ["ignore", "pipe", "inherit"] });
    await once(child, "spawn");
    this.#processes.push(child);
    return child;
  }
}

/**
 * Reads what a process prints until every pattern has matched, and gives the first group of each.
 * @param {{ stdout: NodeJS.ReadableStream }} child
 * @param {RegExp[]} patterns
 */
async function firstMatches({ stdout }, patterns) {
  const options = { signal: AbortSignal.timeout(START_TIME_MS), close: ["close"] };
  let printed = "";
  for await (const [line] of on(createInterface(stdout), "line", options)) {
    printed += `${line}\n`;
    const found = patterns.map((pattern) => pattern.exec(printed)?.[1] ?? "");
    if (found.every(Boolean)) return found;
  }
  throw new Error(`it ended without ${patterns.join(" and ")}, after printing:\n${printed}`);
}
