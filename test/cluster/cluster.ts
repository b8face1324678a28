// One test's cluster: a database, a workspace whose tools keep a ledger, and a runtime that only hands in work.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished } from "vitest";
import { createRuntime } from "../../src/index.js";
import { cleanEnv, workspace } from "../support/workspace.js";
import { fleetOf } from "./fleet.mjs";
import { startPostgres } from "./postgres.mjs";

/** Started by a hook, so that a file whose tests are all filtered out leaves no server behind. */
export function postgresForThisFile() {
  const postgres = {} as Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => Object.assign(postgres, await startPostgres()).close);
  return postgres;
}

/** `effect` stands for a payment: it is not idempotent, and the ledger shows each time that it ran. */
const config = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const here = (name) => new URL(name, import.meta.url);
const enter = (what, { sessionId }) =>
  appendFileSync(here("ledger"), JSON.stringify({ what, sessionId, pid: process.pid, at: Date.now() }) + "\\n");
const tool = (idempotent, handler) => ({
  description: "A tool for the test.",
  inputSchema: { type: "object", additionalProperties: true },
  idempotent,
  handler,
});

export default {
  tools: {
    effect: tool(false, async ({ what, ms = 0 }, context) => {
      enter(what, context);
      await sleep(ms);
      return "done";
    }),
    gate: tool(true, async (_, context) => {
      enter("gate", context);
      context.signal.addEventListener("abort", () => appendFileSync(here("aborted"), ""));
      while (!existsSync(here("open"))) await sleep(20);
      return "open";
    }),
    crash: tool(true, (_, context) => {
      enter("crash", context);
      process.kill(process.pid, "SIGKILL");
    }),
  },
};
`;

/** A workflow of one code state with this body. */
export function scripted(slug: string, body: string, trigger: object | null = null) {
  const state = {
    type: "code",
    script: "scripts/run.js",
    triggers: { manual: trigger },
    tools: { allow: ["effect", "gate", "crash", "write_file"] },
  };
  return {
    [`workflows/${slug}/workflow.yaml`]: { states: { run: state } },
    [`workflows/${slug}/scripts/run.js`]: `export default async ({ tools, variables }) => { ${body} };`,
  };
}

export function workspaceWithLedger(files: Record<string, unknown>) {
  const root = workspace({ "archmax.config.mjs": config, ledger: "", ...files });
  const ledger = (what?: string): { what: string; sessionId: string; pid: number; at: number }[] =>
    readFileSync(join(root, "ledger"), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((entry) => what === undefined || entry.what === what);
  return { root, ledger };
}

export async function clusterOf(url: string, files: Record<string, unknown>, settings: Record<string, string> = {}) {
  const { root, ledger } = workspaceWithLedger(files);
  const env = { ...cleanEnv, ARCHMAX_DATABASE_URL: url, ...settings };
  const fleet = fleetOf(root, env);
  const runtime = await createRuntime({ workspace: { rootDir: root }, env });
  onTestFinished(async () => {
    await fleet.close();
    await runtime.close({ graceMs: 0 });
  });
  return {
    root,
    env,
    fleet,
    runtime,
    ledger,
    fire: async (slug: string, sessionId: string, variables = {}) =>
      (await runtime.workflow(slug)).enqueue(sessionId, { variables }),
    status: async (sessionId: string) => (await runtime.store.head(sessionId))?.status,
  };
}

export function soon<Value>(read: () => Value, timeout = 40_000) {
  return expect.poll(read, { interval: 50, timeout });
}
