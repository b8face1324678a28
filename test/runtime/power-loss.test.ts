// A power loss leaves the store's files as they were at its last synced commit.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openSqliteStore } from "../../src/index.js";
import { counterNames } from "../../src/runtime/calls/counter-names.js";
import { Connection } from "../../src/store/sqlite/connection.js";
import { answering, edges, human, recording, rig, START } from "../support/rig.js";
import { workspace } from "../support/workspace.js";

const FILES = {
  main: {
    rules: [{ tool: "pay", check: "checks/look.js", limit: { calls: 2 } }],
    states: {
      work: { ...START, instructions: "Work.", tools: { allow: ["look", "pay"] }, transitions: edges("file") },
      file: {
        type: "code",
        script: "scripts/file.js",
        tools: { allow: ["look", "pay"] },
        transitions: edges("review"),
      },
      review: human("work"),
    },
  },
  "main/checks/look.js": "export default async ({ tools }) => { await tools.look({}); return ok(); };",
  "main/scripts/file.js": `export default async ({ tools }) => {
    await tools.look({ n: 5 });
    await tools.pay({ n: 6 });
    await tools.look({ n: 7 });
    await tools.archmax_advance({ to: "review", reason: "filed" });
  };`,
};

const PLAN = [
  ["look", { n: 1 }],
  ["look", { n: 2 }],
  ["pay", { n: 3 }],
  ["look", { n: 4 }],
  ["archmax_advance", { to: "file", reason: "done" }],
];

function hostOf(onCall: (tool: string, input) => unknown, onAsk = async () => {}) {
  const model = answering(async ({ asker, messages }) => {
    await onAsk();
    const [name, args] = PLAN[messages.filter(({ role }) => role === "tool").length] ?? [];
    return asker.purpose === "agent" ? { calls: [{ name, args }] } : "A person has it.";
  });
  const tool = (name: string) => recording((input) => void onCall(name, input) ?? "done");
  return { model, tools: { look: { ...tool("look"), readOnly: true, idempotent: true }, pay: tool("pay") } };
}

/** Runs a turn, and gives what a power loss would leave at each commit and at each call, with what had been paid by then. */
async function momentsOfTurn(onAsk?: (log: string[]) => Promise<void>) {
  const site = rig(FILES);
  const [moments, paid, log] = [[], [], []];
  let disk: string | undefined;
  const { transaction } = Connection.prototype;
  const spy = vi.spyOn(Connection.prototype, "transaction").mockImplementation(function (durable, work) {
    const changes = () => this.get("SELECT total_changes() AS count").count;
    const before = changes();
    const result = transaction.call(this, durable, work);
    if (durable && changes() > before) {
      disk = workspace();
      for (const name of ["store.db", "store.db-wal"]) cpSync(join(site.storeDirectory, name), join(disk, name));
      log.push("sync");
    }
    moments.push({ disk, paid: [...paid] });
    return result;
  });
  const onCall = (tool: string, { n }) => {
    log.push(`${tool} ${n ?? "in a check"}`);
    if (tool === "pay") paid.push(n);
    moments.push({ disk, paid: [...paid], call: n });
  };
  const { runtime, workflow } = await site.open(hostOf(onCall, async () => onAsk?.(log)));
  // The store's first sight of a workflow's limits takes a sync that no later turn has.
  await counterNames(runtime.store.values, workflow.machine);
  log.length = 0;
  await workflow.send("s", { message: "Go.", idempotencyKey: "first" });
  spy.mockRestore();
  return { site, moments, log, last: disk };
}

async function reopened(site, disk: string | undefined, onCall: (tool: string, input) => unknown) {
  const directory = workspace();
  if (disk) cpSync(disk, directory, { recursive: true });
  const sessionStore = openSqliteStore({ directory });
  const opened = await site.open({ ...hostOf(onCall), workspace: { sessionStore } });
  onTestFinished(() => sessionStore.close());
  return opened;
}

test("the disk is waited for before each effect and before the answer, and for no read", async () => {
  const { log, site, last } = await momentsOfTurn();
  expect(log.slice(0, 5)).toEqual(["look 1", "look 2", "look in a check", "sync", "pay 3"]);
  expect([log[log.indexOf("pay 6") - 1], log.at(-1)]).toEqual(["sync", "sync"]);
  // Beside those three, each payment's result has one of its own if no other comes soon.
  expect(log.filter((line) => line === "sync").length).toBeLessThanOrEqual(5);
  const { sessions } = await reopened(site, last, () => {});
  expect((await sessions.get("s")).status).toBe("awaiting_decision");
});

test("an effect's result is synced while the model is being asked, and is then known after a power loss", async () => {
  const { log, site, moments } = await momentsOfTurn(async (log) => {
    if (log.at(-1) !== "pay 3") return;
    log.push("asked");
    await vi.waitFor(() => expect(log.at(-1)).toBe("sync"));
  });
  expect(log.slice(4, 8)).toEqual(["pay 3", "asked", "sync", "look 4"]);
  const { disk } = moments.find(({ call }) => call === 4);
  const { workflow } = await reopened(site, disk, () => {});
  expect((await workflow.send("s", { message: "Go.", idempotencyKey: "first" })).unsettled ?? []).toEqual([]);
});

test("wherever the power fails, only model calls and reads are made again", async () => {
  const { site, moments } = await momentsOfTurn();
  const distinct = new Map(moments.map((moment) => [`${moment.disk} ${moment.paid}`, moment]));
  expect(distinct.size).toBeGreaterThanOrEqual(6);
  for (const { disk, paid } of distinct.values()) {
    const all = [...paid];
    const { workflow } = await reopened(site, disk, (tool, { n }) => tool === "pay" && all.push(n));
    const { kind, unsettled = [] } = await workflow.send("s", { message: "Go.", idempotencyKey: "first" });
    const unknown = unsettled.map(({ args }) => args.n);
    expect(all).toEqual([...new Set(all)]);
    expect([3, 6].filter((n) => !all.includes(n) && !unknown.includes(n))).toEqual([]);
    expect(kind).toBe(unknown.includes(6) ? "rejected" : "parked");
  }
});
