// The provider goes down while two servers accept approvals and messages, and timers fall due. Nobody steps in.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "../../bench/files.mjs";
import { createRuntime } from "../../dist/index.js";
import { fleetOf } from "../cluster/fleet.mjs";
import { startProxy } from "../cluster/proxy.mjs";

/** Two minutes for 1,000 sessions. */
const OUTAGE_MS_PER_SESSION = 120;
const LEASE_MS = 3_000;
/** The longest wait between tries is five minutes. */
const RECOVERY_MS = 360_000;
const AT_ONCE = 20;
const KINDS = ["approval", "message", "timer"];

const FILES = {
  ledger: "",
  "archmax.config.mjs": `
    import { appendFileSync } from "node:fs";
    const handler = (_, { sessionId }) => appendFileSync(new URL("ledger", import.meta.url), sessionId + "\\n") ?? "paid";
    export default { tools: { pay: { description: "Pays.", inputSchema: { type: "object" }, handler } } };`,
  "workflows/refund/workflow.yaml": `
    guarantees: [{ tool: pay, after: { state: review, to: paying } }]
    states:
      review:
        type: human
        instructions: Pay?
        triggers: { manual: }
        transitions: [{ to: paying }]
      paying: { instructions: Pay., tools: { allow: [pay] } }`,
  "workflows/reminder/workflow.yaml": "states: { remind: { instructions: Wait and remind., triggers: { manual: } } }",
};

/** The answer follows from the conversation alone. */
function answerTo({ messages }) {
  const text = JSON.stringify(messages.slice(1));
  const hasCalled = messages.some((message) => message.tool_calls);
  const call = (name, args) => ({
    tool_calls: [{ id: "call", type: "function", function: { name, arguments: JSON.stringify(args) } }],
  });
  const [, until] = /Remind me at (\S+Z)/.exec(text) ?? [];
  if (until && !hasCalled) return call("archmax_wait", { reason: "It is too early.", until });
  if (text.includes("APPROVED") && !hasCalled) return call("pay", {});
  return { content: text.includes("Any news?") ? "No news yet." : "Noted." };
}

async function startProvider() {
  const provider = { isDown: false, refused: 0 };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    response.setHeader("content-type", "application/json");
    if (!body || provider.isDown) {
      provider.refused++;
      return response.writeHead(503).end('{ "error": { "message": "Overloaded." } }');
    }
    const message = { role: "assistant", ...answerTo(body) };
    response.end(JSON.stringify({ choices: [{ message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(provider, { url: `http://127.0.0.1:${server.address().port}/v1`, close: () => server.close() });
}

async function eachOf(items, work) {
  const waiting = items.values();
  const workThrough = async () => {
    for (const item of waiting) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, workThrough));
}

export async function outages({ directory, location, times }) {
  writeFiles(directory, FILES);
  const url = location === directory ? undefined : location;
  const [provider, proxy] = [await startProvider(), url && (await startProxy(url))];
  const env = { ARCHMAX_API_BASE_URL: provider.url, ARCHMAX_MODEL: "scripted", ARCHMAX_LEASE_MS: `${LEASE_MS}` };
  const fleets = [url, proxy?.url].map((through) => fleetOf(directory, { ...env, ARCHMAX_DATABASE_URL: through }));
  const closeFleets = () => Promise.all(fleets.map((fleet) => fleet.close()));
  process.once("exit", closeFleets);
  const servers = [await fleets[0].server(), await fleets[1].server()];
  const runtime = await createRuntime({ workspace: { rootDir: directory }, env: { ARCHMAX_DATABASE_URL: url } });
  const sessions = Array.from({ length: times }, (_, index) => ({ index, id: `s${index}`, kind: KINDS[index % 3] }));

  async function post({ index }, path, body, expected) {
    const headers = {
      authorization: `Bearer ${servers[0].token}`,
      ...(expected === 202 && { prefer: "respond-async" }),
    };
    const response = await fetch(servers[index % 2].url + path, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (response.status !== expected) throw new Error(`${path} was answered ${response.status}: ${text}`);
  }
  const start = (session, workflow, message) =>
    post(session, `/v1/workflows/${workflow}/triggers/manual`, { sessionId: session.id, message }, 200);
  const ofKind = (...kinds) => sessions.filter(({ kind }) => kinds.includes(kind));

  const outageMs = times * OUTAGE_MS_PER_SESSION;
  await eachOf(ofKind("approval", "message"), (session) => start(session, "refund", "Please refund this."));
  const dueAt = new Date(Date.now() + outageMs / 2).toISOString();
  await eachOf(ofKind("timer"), (session) => start(session, "reminder", `Remind me at ${dueAt}`));

  provider.isDown = true;
  const downAt = Date.now();
  const decision = { to: "paying", comment: "APPROVED" };
  await eachOf(ofKind("approval"), (session) => post(session, `/v1/sessions/${session.id}/decision`, decision, 202));
  await eachOf(ofKind("message"), (session) =>
    post(session, `/v1/sessions/${session.id}/messages`, { message: "Any news?" }, 202),
  );
  servers[0].signal("SIGSTOP");
  await sleep(2 * LEASE_MS);
  servers[0].signal("SIGCONT");
  proxy?.cut();
  await sleep(2 * LEASE_MS);
  proxy?.heal();
  await sleep(Math.max(0, downAt + outageMs - Date.now()));
  const putAside = (await runtime.sessions.list({ attention: true })).filter(
    ({ attention }) => attention?.reason === "retrying",
  ).length;
  provider.isDown = false;

  const backAt = Date.now();
  const isDue = { dueBy: Number.MAX_SAFE_INTEGER, limit: 1 };
  const hasWork = async () =>
    (await runtime.store.queueLength()) > 0 ||
    (await runtime.store.list(isDue)).heads.length > 0 ||
    (await runtime.store.list({ statuses: ["running"], limit: 1 })).heads.length > 0;
  while (Date.now() - backAt < RECOVERY_MS && (await hasWork())) await sleep(250);
  const recovery = Math.round((Date.now() - backAt) / 1000);

  const payments = readFileSync(join(directory, "ledger"), "utf8").split("\n").slice(0, -1);
  const findings = await audit(runtime, sessions, payments);
  if (putAside === 0) findings.wrong.push("no turn was put aside, so the outage tested nothing");
  await Promise.all([closeFleets(), runtime.close()]);
  provider.close();
  proxy?.close();
  const figures = {
    "s of outage": Math.round((backAt - downAt) / 1000),
    "turns put aside": putAside,
    "requests refused": provider.refused,
    payments: payments.length,
    "s to finish afterwards": recovery,
  };
  return { findings, figures };
}

async function audit(runtime, sessions, payments) {
  const findings = { unpaid: [], repeated: [], unanswered: [], stuck: [], wrong: [] };
  for (const { id, kind } of sessions) {
    const { status, messages } = await runtime.sessions.get(id);
    const paid = payments.filter((payment) => payment === id).length;
    const owed = kind === "approval" ? 1 : 0;
    if (paid !== owed) findings[paid < owed ? "unpaid" : "repeated"].push(`${id} was paid ${paid} times`);
    if (kind === "message" && messages.at(-1).text !== "No news yet.") findings.unanswered.push(`${id} got no answer`);
    if (status !== (kind === "message" ? "awaiting_decision" : "completed")) findings.stuck.push(`${id} is ${status}`);
  }
  return findings;
}
