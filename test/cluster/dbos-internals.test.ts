// What src/cluster/dbos-internals.ts assumes of DBOS. Run this, and workers.test.ts, before allowing another version.
import { readFileSync } from "node:fs";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { expect, it, onTestFinished } from "vitest";
import { dbosSchema, registerLocalQueue, storedJobs } from "../../src/cluster/dbos-internals.js";
import { postgresForThisFile, soon } from "./cluster.js";
import { sql } from "./postgres.mjs";

const postgres = postgresForThisFile();
const manifest = (folder: string) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

async function launchBareDbos() {
  const url = await postgres.createDatabase();
  const logger = { debug() {}, info() {}, warn() {}, error: console.error };
  DBOS.setConfig({
    name: "test",
    executorID: "me",
    systemDatabaseUrl: url,
    systemDatabaseSchemaName: dbosSchema,
    logger,
  });
  await DBOS.launch();
  onTestFinished(() => DBOS.shutdown({ deregister: true }));
  return url;
}

it("allows only the version of DBOS that is tested", () => {
  expect(manifest(".").peerDependencies["@dbos-inc/dbos-sdk"]).toBe(
    manifest("node_modules/@dbos-inc/dbos-sdk").version,
  );
});

it("finds the index as it expects it", async () => {
  const url = await launchBareDbos();
  const inFlight = "SELECT indexdef FROM pg_indexes WHERE indexname LIKE '%in_flight%'";
  expect(await sql(url, inFlight)).toEqual([
    {
      indexdef:
        "CREATE INDEX idx_workflow_status_in_flight_v2 ON archmax_dbos.workflow_status USING btree " +
        "(queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]))",
    },
  ]);
});

it("runs a local queue within its limit without storing it, and sees who has taken a job", async () => {
  let open = () => {};
  const gate = new Promise<void>((resolve) => {
    open = resolve;
  });
  registerLocalQueue("local", { workerConcurrency: 1, minPollingIntervalMs: 20 });
  const job = DBOS.registerWorkflow(() => gate, { name: "job" });
  const url = await launchBareDbos();
  for (const workflowID of ["first", "second"]) await DBOS.startWorkflow(job, { queueName: "local", workflowID })();
  const taken = () => sql(url, `SELECT id, executor FROM ${storedJobs} WHERE is_taken`);
  await soon(taken).toEqual([{ id: "first", executor: "me" }]);
  expect(await DBOS.listQueues()).toEqual([]);
  open();
  await DBOS.retrieveWorkflow("second").getResult();
  expect(await taken()).toEqual([]);
});
