import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { createAgent } from "../../dist/index.js";
import { payoutOptions } from "../support/payout.mjs";
import { audit } from "../support/payout-audit.mjs";
import { openStore } from "./open-store.mjs";

const WORKER = fileURLToPath(new URL("worker.mjs", import.meta.url));
const OPEN_SESSIONS = 8;
const TASKS_PER_WORKER = 2;
const RESUME_SHARE = 0.1;
/** Longer than a soak may take, so that no recovery from a kill can be owed to the lease. */
const ENDLESS_LEASE_MS = 24 * 3_600_000;

const running = new Set();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** One store, the worker processes that share it, and the ledger of all that they did. */
export class Site {
  ledger = [];
  sessionIds = [];
  #open = new Set();
  #random;

  /** `location` is a folder, or a database's URL. */
  constructor(location, random) {
    this.location = location;
    this.#random = random;
  }

  /** Starts a worker and keeps it busy. `fileBlocks` limits the size of its files, in blocks of 512 bytes. */
  startWorker({ leaseMs = ENDLESS_LEASE_MS, fileBlocks = "unlimited", location = this.location } = {}) {
    const command = [process.execPath, WORKER, location, String(leaseMs)];
    const child = spawn("sh", ["-c", `ulimit -f ${fileBlocks} && exec "$@"`, "sh", ...command], {
      stdio: ["pipe", "inherit", "inherit", "pipe"],
    });
    running.add(child);
    const closed = once(child, "close").then(([code, signal]) => {
      running.delete(child);
      if (signal !== "SIGKILL") throw new Error(`A worker ended by itself, with ${signal ?? `the code ${code}`}.`);
    });
    // A task may be on its way to a worker that has just been killed.
    child.stdin.on("error", () => {});
    const assign = () => child.stdin.write(`${JSON.stringify(this.#nextTask())}\n`);
    let listener;
    createInterface(child.stdio[3]).on("line", (line) => {
      const entry = JSON.parse(line);
      this.ledger.push(entry);
      this.#open.delete(entry.finished);
      if (entry.type === "idle") assign();
      listener?.(entry);
    });
    for (let task = 0; task < TASKS_PER_WORKER; task++) assign();

    const until = (isAwaited) => new Promise((resolve) => (listener = (entry) => isAwaited(entry) && resolve()));
    return {
      until,
      /** Resolves after that many more entries in the ledger. */
      passes(entries) {
        let seen = 0;
        return until(() => ++seen >= entries);
      },
      signal: (name) => child.kill(name),
      kill() {
        child.kill("SIGKILL");
        return closed;
      },
    };
  }

  /** Workers pick from the same few sessions, so they race for them. */
  #nextTask() {
    if (this.#random() < RESUME_SHARE) return {};
    const sessionId = [...this.#open][Math.floor(this.#random() * OPEN_SESSIONS)];
    if (sessionId !== undefined) return { finish: sessionId };
    const fresh = `order-${this.sessionIds.length + 1}`;
    this.sessionIds.push(fresh);
    this.#open.add(fresh);
    return { finish: fresh };
  }

  /** Call it when no worker is left. Any error in the ledger but those named in `expected` is a finding. */
  async audit({ expected = [], stalls = false } = {}) {
    const store = await openStore(this.location);
    const agent = await createAgent(payoutOptions(store, (entry) => this.ledger.push(entry)));
    const findings = await audit(agent, this.ledger, this.sessionIds, { stalls });
    if ((await store.queueLength()) > 0) findings.stuck.push("inputs are left in the queue");
    for (const { type, name, message } of this.ledger) {
      if (type === "error" && !expected.includes(name)) findings.wrong.push(`a worker got ${name}: ${message}`);
    }
    await agent.close();
    await store.close();
    return findings;
  }

  count(isCounted) {
    return this.ledger.filter(isCounted).length;
  }
}
