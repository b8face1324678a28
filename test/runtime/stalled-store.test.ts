// Time that is spent waiting on the store is nobody's to answer for.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { openSqliteStore } from "../../src/index.js";
import { advancing, blocking, calling, edges, recording, rig, START, scripted } from "../support/rig.js";

const LIMIT_MS = 500;

/** A store that stalls past the limit in each commit that begins an effect. */
function stallingStore() {
  const store = openSqliteStore({ memory: true });
  onTestFinished(() => store.close());
  async function claim(...asked: Parameters<typeof store.claim>) {
    const held = await store.claim(...asked);
    const append = held.append.bind(held);
    held.append = async (commit) => {
      if (commit.records.some(({ type }) => type === "begin")) await sleep(1.5 * LIMIT_MS);
      return append(commit);
    };
    return held;
  }
  return { ...store, claim };
}

async function run(state: object, script = "", answers = {}) {
  const allow = ["pay", "hang", "archmax_workflow_child"];
  const site = rig({
    main: {
      settings: { timeoutMs: LIMIT_MS },
      states: { run: { ...START, tools: { allow }, ...state }, done: { type: "code", script: "scripts/done.js" } },
    },
    "main/scripts/run.js": script,
    "main/scripts/done.js": "",
    child: { states: { run: { ...START, type: "code", script: "scripts/run.js", tools: { allow: ["pay"] } } } },
    "child/scripts/run.js": "await tools.pay();",
  });
  const tools = { pay: recording(), hang: blocking() };
  const { workflow } = await site.open({
    tools,
    model: scripted(answers),
    workspace: { sessionStore: stallingStore() },
  });
  const { kind, rejected } = await workflow.send("s", { message: "Go." });
  return [rejected ?? kind, tools.pay.calls.length];
}

const CODE = { type: "code", script: "scripts/run.js" };

test.each(["await tools.pay();", "void tools.pay();", "await tools.archmax_workflow_child();"])(
  "a stall does not fail the script %j",
  async (script) => expect(await run(CODE, script)).toEqual(["completed", 1]),
);

test("a stall does not fail a grader", async () => {
  const grader = { type: "grader", instructions: "Pay.", budget: { timeoutMs: LIMIT_MS }, transitions: edges("done") };
  expect(await run(grader, "", { run: [calling("pay"), advancing("done")] })).toEqual(["completed", 1]);
});

test("a slow tool still does, after a stall", async () => {
  expect(await run(CODE, "await tools.pay(); await tools.hang();")).toEqual([expect.stringContaining("timeoutMs"), 1]);
});
