import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { createRuntime } from "../../src/index.js";
import { awkwardText } from "../support/store-fixtures.js";
import { archmax, cleanEnv, writeFiles } from "../support/workspace.js";
import { postgresForThisFile, scripted, soon, workspaceWithLedger } from "./cluster.js";
import { fleetOf } from "./fleet.mjs";
import { sql } from "./postgres.mjs";

const postgres = postgresForThisFile();

const review = (timeout?: object) => ({
  states: {
    review: {
      type: "human",
      instructions: "Approve it.",
      triggers: { manual: null },
      timeout,
      transitions: [{ to: "pay", description: "Pay it." }],
    },
    pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["effect"] } },
  },
});
const pay = `export default async ({ tools }) => { await tools.effect({ what: "pay" }); };`;

/** An embedded store with a finished session, two parked ones, a queued firing and a token. */
async function usedWorkspace() {
  const { root, ledger } = workspaceWithLedger({
    ...scripted("note", `await tools.write_file({ file_path: "scratchpad/note.txt", content: variables.text });`),
    "workflows/review/workflow.yaml": review(),
    "workflows/review/scripts/pay.js": pay,
    "workflows/timed/workflow.yaml": review({ after: "1s", to: "pay" }),
    "workflows/timed/scripts/pay.js": pay,
  });
  const runtime = await createRuntime({ workspace: { rootDir: root }, env: cleanEnv });
  const note = await runtime.workflow("note");
  await note.send("finished", { variables: { text: "kept", odd: awkwardText } });
  await (await runtime.workflow("review")).send("parked", {});
  await (await runtime.workflow("timed")).send("timed", {});
  const files = { scan: { name: "scan.bin", content: Uint8Array.of(0, 255) } };
  await note.enqueue("queued", { variables: { text: "later" }, files });
  await runtime.close();
  await archmax(root, ["token", "create", "ann", "--role", "caller"]);
  const url = await postgres.createDatabase();
  return {
    root,
    ledger,
    url,
    env: { ARCHMAX_DATABASE_URL: url },
    migrate: () => archmax(root, ["migrate", "--to", url, "--json"]),
  };
}

it("copies a store whose parks, timers and queued firings then go on in PostgreSQL", async () => {
  const { root, ledger, env, migrate } = await usedWorkspace();
  const copied = await migrate();
  expect(copied.json()).toMatchObject({ verified: true, sessions: 3, parked: 2, firings: 1 });
  expect((await migrate()).json()).toEqual(copied.json());
  for (const args of [
    ["export", "finished"],
    ["token", "list", "--json"],
  ]) {
    const [embedded, shared] = await Promise.all([archmax(root, args), archmax(root, args, env)]);
    expect([shared.code, shared.stdout]).toEqual([0, embedded.stdout]);
  }

  // The park goes on under its stored snapshot, since today's definition has lost its state.
  writeFiles(root, scripted("review", ""));
  expect((await archmax(root, ["decide", "parked", "--to", "pay"], env)).code).toBe(0);
  const fleet = fleetOf(root, { ...cleanEnv, ...env });
  onTestFinished(fleet.close);
  await fleet.worker();
  await soon(() => ledger("pay").map(({ sessionId }) => sessionId)).toEqual(["parked", "timed"]);
  await soon(async () => (await archmax(root, ["files", "queued"], env)).stdout).toMatch(/scan\.bin.*note\.txt/s);
  expect((await migrate()).stderr).toMatch(/A process is using the database/);
});

it("leaves a folder that runs nothing, so a forgotten URL cannot pay twice, until its marker is deleted", async () => {
  const { root, ledger, migrate } = await usedWorkspace();
  await migrate();
  const decide = () => archmax(root, ["decide", "parked", "--to", "pay"]);
  expect(await decide()).toMatchObject({ code: 1, stderr: expect.stringContaining("Set ARCHMAX_DATABASE_URL") });
  expect(ledger("pay")).toEqual([]);
  rmSync(join(root, "sessions/moved.txt"));
  expect((await decide()).code).toBe(0);
  expect(ledger("pay")).toHaveLength(1);
});

it("finishes a copy that was interrupted, and notices one that differs", async () => {
  const { url, migrate } = await usedWorkspace();
  await migrate();
  await sql(
    url,
    `
    DELETE FROM archmax.firings; DELETE FROM archmax.blob_references; DELETE FROM archmax.blobs;
    DELETE FROM archmax.log WHERE session = 1;
    UPDATE archmax.named_values SET value = '"begun"' WHERE space = '"migration"'`,
  );
  expect((await migrate()).json()).toMatchObject({ verified: true, firings: 1 });
  await sql(url, "UPDATE archmax.log SET records = replace(records, 'kept', 'lost')");
  const { code, stderr } = await migrate();
  expect([code, stderr]).toEqual([1, expect.stringMatching(/differs from the embedded store in session 'finished'/)]);
});

it("refuses a database with sessions, a store in use, and a folder with no store", async () => {
  const { root, url, env, ledger, migrate } = await usedWorkspace();
  await archmax(root, ["run", "review"], env);
  expect((await migrate()).stderr).toMatch(/already has sessions/);

  writeFiles(root, scripted("gated", "await tools.gate({});"));
  const running = archmax(root, ["run", "gated"]);
  await soon(() => ledger("gate")).toHaveLength(1);
  expect((await migrate()).stderr).toMatch(/A process is using the session store/);
  writeFileSync(join(root, "open"), "");
  await running;

  const empty = workspaceWithLedger({}).root;
  expect((await archmax(empty, ["migrate", "--to", url])).stderr).toMatch(/no session store/);
});

it("copies what limits have counted, so that a call is not paid a second time", async () => {
  const { root, ledger } = workspaceWithLedger({
    "workflows/once/workflow.yaml": {
      rules: [{ tool: "effect", limit: { calls: 1, across: "sessions", within: "1d" } }],
      states: { pay: { ...review().states.pay, triggers: { manual: null } } },
    },
    "workflows/once/scripts/pay.js": pay,
  });
  await archmax(root, ["run", "once", "--session", "before"]);
  const url = await postgres.createDatabase();
  expect((await archmax(root, ["migrate", "--to", url, "--json"])).json()).toMatchObject({ verified: true });
  const after = await archmax(root, ["run", "once", "--json"], { ARCHMAX_DATABASE_URL: url });
  expect(after.json().rejected).toContain("rule.limit");
  expect(ledger("pay").map(({ sessionId }) => sessionId)).toEqual(["before"]);
});
