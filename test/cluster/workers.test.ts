import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { chunk, startChatServer } from "../support/chat-server.js";
import { deathSuite } from "../support/death-suite.js";
import { archmax, writeFiles } from "../support/workspace.js";
import { clusterOf, postgresForThisFile, scripted, soon } from "./cluster.js";
import { sql } from "./postgres.mjs";

const postgres = postgresForThisFile();

const cluster = async (files, settings?) => clusterOf(await postgres.createDatabase(), files, settings);
const gated = scripted(
  "gated",
  `await tools.effect({ what: "before" }); await tools.gate({}); await tools.effect({ what: "after" });`,
);
const openGate = (root: string) => writeFileSync(join(root, "open"), "");
const jobs = (url: string, status: string) =>
  sql(url, "SELECT workflow_uuid FROM archmax_dbos.workflow_status WHERE status = $1", [status]);

it("shares the work among workers that start together, each within its own limit", async () => {
  const { root, fleet, fire, ledger } = await cluster(gated);
  for (let index = 0; index < 10; index++) await fire("gated", `s${index}`);
  const workers = await Promise.all(["1", "2", "3"].map((limit) => fleet.worker("--concurrency", limit)));
  const held = () => workers.map(({ pid }) => ledger("gate").filter((entry) => entry.pid === pid).length);
  await soon(held).toEqual([1, 2, 3]);
  openGate(root);
  await soon(() => ledger("after")).toHaveLength(10);
  expect(fleet.log()).toBe("");
});

it("keeps slots for others while one sender's work hangs, and finishes it all after the worker's death", async () => {
  const { root, fleet, runtime, ledger } = await cluster({
    ...gated,
    ...scripted("quick", `await tools.effect({ what: "quick" });`),
  });
  const send = async (slug: string, sessionId: string, principal: string) =>
    (await runtime.workflow(slug)).enqueue(sessionId, {}, { principal });
  const worker = await fleet.worker("--concurrency", "10");
  for (let index = 0; index < 40; index++) await send("gated", `s${index % 30}`, "greedy");
  await soon(() => ledger("gate")).toHaveLength(8);
  for (const sessionId of ["q1", "q2", "q3"]) await send("quick", sessionId, "modest");
  await soon(() => ledger("quick")).toHaveLength(3);
  expect(ledger("gate")).toHaveLength(8);

  worker.signal("SIGKILL");
  openGate(root);
  await fleet.worker("--concurrency", "10");
  await soon(() => ledger("after")).toHaveLength(40);
  await soon(async () => (await runtime.stats({ workflow: "gated" })).workflows).toMatchObject([
    { queued: 0, turns: { completed: 40 } },
  ]);
  expect(fleet.log()).toBe("");
});

it("runs a session's firings in order", async () => {
  const { fleet, fire, ledger } = await cluster(scripted("count", "await tools.effect({ what: variables.number });"));
  await Promise.all([fleet.worker(), fleet.worker()]);
  const numbers = Array.from({ length: 30 }, (_, index) => index);
  for (const number of numbers) await fire("count", "s", { number });
  await soon(() => ledger().map(({ what }) => what)).toEqual(numbers);
});

it("commits a firing with its job, or neither", async () => {
  const { env, fleet, fire, runtime } = await cluster(gated);
  const url = env.ARCHMAX_DATABASE_URL;
  await fleet.worker();
  await fleet.close();
  await fire("gated", "stored");
  await sql(url, "ALTER TABLE archmax_dbos.workflow_status ADD CHECK (false) NOT VALID");
  await expect(fire("gated", "refused")).rejects.toThrow(/cannot be used/);
  expect([await runtime.store.queueLength(), (await jobs(url, "ENQUEUED")).length]).toEqual([1, 1]);
});

it("takes over from a killed worker without waiting out its lease, repeating no effect", async () => {
  const { root, fleet, fire, ledger, status } = await cluster(gated, { ARCHMAX_LEASE_MS: "3600000" });
  const first = await fleet.worker();
  await fire("gated", "s");
  await soon(() => ledger("gate")).toHaveLength(1);
  await fleet.worker();
  first.signal("SIGKILL");
  await soon(() => ledger("gate")).toHaveLength(2);
  openGate(root);
  await soon(() => status("s")).toBe("completed");
  expect(ledger().map(({ what }) => what)).toEqual(["before", "gate", "gate", "after"]);
});

it("takes over from a frozen worker, which writes nothing when thawed and then works again", async () => {
  const { root, fleet, fire, ledger, status } = await cluster(gated, { ARCHMAX_LEASE_MS: "2000" });
  const frozen = await fleet.worker();
  await fire("gated", "s");
  await soon(() => ledger("gate")).toHaveLength(1);
  frozen.signal("SIGSTOP");
  const second = await fleet.worker();
  await soon(() => ledger("gate")).toHaveLength(2);
  openGate(root);
  frozen.signal("SIGCONT");
  await soon(() => status("s")).toBe("completed");
  second.signal("SIGTERM");
  await second.exited;
  await fire("gated", "later");
  await soon(() => status("later")).toBe("completed");
  expect(ledger("after").map(({ pid }) => pid)).toEqual([second.pid, frozen.pid]);
});

it("continues a turn that a command began, when that command is killed", async () => {
  const { root, env, fleet, ledger, status } = await cluster(gated);
  await fleet.worker();
  const command = archmax(root, ["run", "gated", "--session", "s"], env);
  await soon(() => ledger("gate")).toHaveLength(1);
  command.child.kill("SIGKILL");
  await command;
  openGate(root);
  await soon(() => status("s")).toBe("completed");
  expect(ledger("before")).toHaveLength(1);
});

it("on SIGTERM takes no more, finishes what it can, and hands over the rest", async () => {
  const { root, fleet, fire, ledger, status } = await cluster({
    ...gated,
    ...scripted("slow", `await tools.effect({ what: "slow", ms: 1500 });`),
  });
  const leaving = await fleet.worker("--grace", "4s");
  await Promise.all([fire("gated", "long"), fire("slow", "short")]);
  await soon(() => ledger("gate").length + ledger("slow").length).toBe(2);
  leaving.signal("SIGTERM");
  await soon(fleet.log).toMatch(/Waiting up to 4s/);
  await fire("slow", "late");
  expect(await leaving.exited).toBe(0);
  expect(await Promise.all(["short", "long", "late"].map(status))).toEqual(["completed", "running", undefined]);
  openGate(root);
  await fleet.worker();
  await soon(() => Promise.all(["long", "late"].map(status))).toEqual(["completed", "completed"]);
  expect(ledger("before")).toHaveLength(1);
});

deathSuite(() => postgres.createDatabase());

it("runs a job that format 1 left in its queue of suspects", async () => {
  const { env, fleet, fire, status } = await cluster(scripted("once", ""));
  await fleet.worker();
  await fleet.close();
  await fire("once", "s");
  await sql(env.ARCHMAX_DATABASE_URL, "UPDATE archmax_dbos.workflow_status SET queue_name = 'suspects'");
  await fleet.worker();
  await soon(() => status("s")).toBe("completed");
});

it("keeps a firing whose workflow is broken, and runs it after the repair", async () => {
  const files = scripted("once", `await tools.effect({ what: "ran" });`);
  const { root, fleet, fire, status } = await cluster(files);
  await fire("once", "s");
  writeFiles(root, { "workflows/once/workflow.yaml": "states: 1" });
  await fleet.worker();
  await soon(fleet.log).toMatch(/Could not resume "s", and will retry/);
  writeFiles(root, files);
  await soon(() => status("s")).toBe("completed");
});

it("runs a job that was left in a live worker's name", async () => {
  const { env, fleet, fire, status } = await cluster(scripted("once", ""));
  const url = env.ARCHMAX_DATABASE_URL;
  await fleet.worker();
  await fire("once", "first");
  await soon(() => jobs(url, "SUCCESS")).toHaveLength(1);
  // What a connection that breaks just as DBOS commits a dequeue leaves behind.
  await sql(url, "UPDATE archmax_dbos.workflow_status SET status = 'PENDING'");
  await fire("once", "first");
  await soon(() => jobs(url, "SUCCESS")).toHaveLength(2);
  expect(await status("first")).toBe("completed");
});

it("deletes the jobs that finished some time ago", async () => {
  const { env, fleet, fire } = await cluster(scripted("once", ""));
  const url = env.ARCHMAX_DATABASE_URL;
  await fleet.worker();
  await fire("once", "old");
  await soon(() => jobs(url, "SUCCESS")).toHaveLength(1);
  await sql(url, "UPDATE archmax_dbos.workflow_status SET completed_at = completed_at - 3600000");
  await fire("once", "recent");
  await soon(() => jobs(url, "SUCCESS")).toHaveLength(2);
  await fleet.worker();
  await soon(() => jobs(url, "SUCCESS")).toHaveLength(1);
});

it("runs the rest of a turn that was forked in the middle", async () => {
  const { root, fleet, fire, status, runtime } = await cluster(gated);
  openGate(root);
  await fleet.worker();
  await fire("gated", "s");
  await soon(() => status("s")).toBe("completed");
  expect(await runtime.fork("s", { at: 1, sessionId: "fork" })).toMatchObject({ status: "running" });
  await soon(() => status("fork")).toBe("completed");
});

it("continues a killed child, and wakes its timer", async () => {
  const code = { type: "code", script: "scripts/run.js" };
  const chat = await startChatServer({ calls: [{ name: "archmax_workflow_child" }] });
  onTestFinished(() => chat.close());
  chat.replyWith(() => "Done.");
  const review = { type: "human", instructions: "Look.", timeout: { after: "1s", to: "end" } };
  const { root, fleet, fire, ledger, status } = await cluster(
    {
      "workflows/parent/workflow.yaml": {
        states: {
          call: { instructions: "Delegate.", triggers: { manual: null }, tools: { allow: ["archmax_workflow_child"] } },
        },
      },
      "workflows/child/workflow.yaml": {
        states: {
          run: { ...code, triggers: { manual: null }, tools: { allow: ["gate"] }, transitions: [{ to: "review" }] },
          review: { ...review, transitions: [{ to: "end" }] },
          end: { instructions: "Say so." },
        },
      },
      "workflows/child/scripts/run.js": `export default async ({ tools }) => {
        await tools.gate({});
        await tools.archmax_advance({ to: "review", reason: "Open." });
      };`,
    },
    chat.env,
  );
  const first = await fleet.worker();
  await fire("parent", "s");
  await soon(() => ledger("gate")).toHaveLength(1);
  first.signal("SIGKILL");
  await first.exited;
  openGate(root);
  await fleet.worker();
  await soon(() => Promise.all(["s", ledger("gate")[0].sessionId].map(status))).toEqual(["completed", "completed"]);
});

it("finds work in a sudden backlog without reading it once for each session", async () => {
  const { env, fleet, fire, ledger } = await cluster(scripted("once", `await tools.effect({ what: "ran" });`));
  const url = env.ARCHMAX_DATABASE_URL;
  await fleet.worker();
  await fleet.close();
  await sql(url, "ALTER TABLE archmax_dbos.workflow_status SET (autovacuum_enabled = off)");
  const backlog = 2000;
  await Promise.all(Array.from({ length: backlog }, (_, index) => fire("once", `s${index}`)));
  const worker = await fleet.worker("--concurrency", "5");
  await soon(() => ledger().length).toBeGreaterThan(0);
  worker.signal("SIGTERM");
  await worker.exited;
  // A connection reports its counts when it closes.
  const counts = "SELECT sum(idx_tup_read)::int AS read FROM pg_stat_user_indexes WHERE relname = 'workflow_status'";
  const entriesRead = async () => (await sql(url, counts))[0].read;
  await soon(entriesRead).toBeGreaterThan(backlog);
  expect(await entriesRead()).toBeLessThan(backlog ** 2 / 2);
});

it("stops a schedule that an edit takes away", async () => {
  const body = `await tools.effect({ what: variables.scheduled_at });`;
  const { root, env, fleet, ledger, runtime } = await cluster(scripted("cron", body, { schedule: "* * * * * *" }));
  await fleet.worker();
  await soon(() => ledger().length).toBeGreaterThan(1);
  writeFiles(root, scripted("cron", body));
  await soon(() => runtime.store.values.entries("schedules")).toEqual([]);
  const waiting = "SELECT FROM archmax_dbos.workflow_status WHERE status <> 'SUCCESS'";
  await soon(() => sql(env.ARCHMAX_DATABASE_URL, waiting)).toEqual([]);
});

it("streams a session, text as it is written included, from a server that does not run it", async () => {
  const chat = await startChatServer();
  onTestFinished(() => chat.close());
  const files = {
    "workflows/talk/workflow.yaml": { states: { talk: { instructions: "Talk.", triggers: { manual: null } } } },
  };
  const { fleet } = await cluster(files, chat.env);
  const runner = await fleet.server();
  const onlooker = await fleet.server();
  expect(onlooker.token).toBeUndefined();
  const headers = { authorization: `Bearer ${runner.token}`, "content-type": "application/json" };
  const long = "é".repeat(20_000);
  let heard = "";
  // The model writes until its words have been heard on the other server.
  chat.reply({
    write(response) {
      const send = (...parts: Parameters<typeof chunk>) =>
        response.write(`data: ${JSON.stringify(chunk(...parts))}\n\n`);
      response.writeHead(200, { "content-type": "text/event-stream" });
      const timer = setInterval(() => {
        if (!heard.includes(long)) return send({ content: long });
        clearInterval(timer);
        send({}, "stop");
        response.end("data: [DONE]\n\n");
      }, 100);
    },
  });
  const body = JSON.stringify({ sessionId: "s", message: "Hello." });
  const answer = fetch(`${runner.url}/v1/workflows/talk/triggers/manual`, { method: "POST", headers, body });
  await soon(() => chat.requests).toHaveLength(1);
  const events = await fetch(`${onlooker.url}/v1/sessions/s/events`, { headers });
  for await (const text of events.body.pipeThrough(new TextDecoderStream())) {
    heard += text;
    if (heard.includes('"type":"agent-text"')) break;
  }
  expect(heard).toContain('"type":"agent-text-delta"');
  expect(await (await answer).json()).toMatchObject({ kind: "completed" });
});
