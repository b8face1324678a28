import { expect, it, onTestFinished } from "vitest";
import { startChatServer } from "../support/chat-server.js";
import { clusterOf, postgresForThisFile, scripted, soon } from "./cluster.js";
import { sql } from "./postgres.mjs";

const postgres = postgresForThisFile();

it("waits out an outage as a delayed job, which holds no slot and outlives its worker", async () => {
  const chat = await startChatServer();
  onTestFinished(() => chat.close());
  chat.replyWith(() => ({ status: 503 }));
  const files = {
    "workflows/talk/workflow.yaml": { states: { talk: { instructions: "Talk.", triggers: { manual: null } } } },
    ...scripted("plain", ""),
  };
  const url = await postgres.createDatabase();
  const { fleet, fire, status, runtime } = await clusterOf(url, files, chat.env);
  const ids = ["a", "b", "c"];
  const first = await fleet.worker("--concurrency", "1");
  for (const id of ids) await (await runtime.workflow("talk")).enqueue(id, { message: "Hello." });

  const waiting = { status: "running", attention: { reason: "retrying" }, cause: expect.stringContaining("503") };
  await soon(() => runtime.sessions.list({ attention: true })).toMatchObject(ids.map(() => waiting));
  const delayed = "SELECT DISTINCT queue_partition_key FROM archmax_dbos.workflow_status WHERE status = 'DELAYED'";
  await soon(() => sql(url, delayed)).toHaveLength(ids.length);
  await fire("plain", "beside");
  await soon(() => status("beside")).toBe("completed");

  first.signal("SIGKILL");
  await first.exited;
  chat.replyWith(() => "Hello.");
  await fleet.worker();
  await soon(() => Promise.all(ids.map(status))).toEqual(ids.map(() => "completed"));
  expect(await runtime.sessions.list({ attention: true })).toEqual([]);
  // Nothing is left that would wake them again.
  await soon(() => sql(url, "SELECT FROM archmax_dbos.workflow_status WHERE status <> 'SUCCESS'")).toEqual([]);
});
