// Loads `archmax serve` over loopback: 1,000 sessions at once on a 200 ms model, then look-ups among 100,000 stored.
// Usage: node bench/server.mjs [concurrent sessions] [stored sessions]
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { openSqliteStore } from "../dist/index.js";

const [CONCURRENT = 1_000, STORED = 100_000] = process.argv.slice(2).map(Number);
const MODEL_MS = 200;
const LOOK_UPS = 50;
const TARGET_MS = 50;
const WORKFLOW = `
states:
  talk:
    instructions: Keep a note, then answer.
    triggers: { manual: }
  review:
    type: human
    instructions: Approve it.
    triggers: { approval: }
    approvers: [admin]
    timeout: { after: 30d, to: talk }
    transitions: [{ to: talk }]
`;

/** Asks for one file to be written, and then answers. Counts how many sessions have begun and not yet finished. */
async function startModel() {
  const sessions = { open: 0, peak: 0 };
  const server = createServer({ keepAliveTimeout: 600_000 }, async (incoming, response) => {
    const { messages, tools } = await json(incoming);
    const isFirst = tools?.length > 0 && messages.at(-1).role !== "tool";
    if (isFirst) sessions.peak = Math.max(sessions.peak, ++sessions.open);
    await sleep(MODEL_MS);
    if (messages.at(-1).role === "tool") sessions.open--;
    const note = { name: "write_file", arguments: '{"file_path":"scratchpad/note.txt","content":"noted"}' };
    const delta = isFirst ? { tool_calls: [{ index: 0, id: "a", function: note }] } : { content: "Done." };
    const chunk = { choices: [{ index: 0, delta, finish_reason: isFirst ? "tool_calls" : "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  return { server, sessions, url: `http://127.0.0.1:${server.address().port}/v1` };
}

async function startServer(root, modelUrl) {
  const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
  const child = spawn(process.execPath, [cli, "serve", "--root", root, "--port", "0", "--json"], {
    env: { ARCHMAX_API_BASE_URL: modelUrl, ARCHMAX_MODEL: "bench" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const { url, token } = JSON.parse((await once(child.stdout, "data"))[0]);
  const agent = new Agent({ keepAlive: true, maxFreeSockets: CONCURRENT });
  async function ask(path, body) {
    const options = { agent, method: body ? "POST" : "GET", headers: { authorization: `Bearer ${token}` } };
    const [response] = await once(request(url + path, options).end(JSON.stringify(body)), "response");
    const answer = await json(response);
    assert.equal(response.statusCode, 200, JSON.stringify(answer));
    return answer;
  }
  return { child, ask };
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function spread(times) {
  const sorted = times.toSorted((left, right) => left - right);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1);
  return `median ${at(0.5)} ms, p99 ${at(0.99)} ms, worst ${at(1)} ms`;
}

async function lookUp(name, find) {
  const times = [];
  for (let run = 0; run < LOOK_UPS; run++) times.push(await timed(find));
  const isMet = Math.max(...times) < TARGET_MS;
  console.log(`  ${name}: ${spread(times)}${isMet ? "" : ` (over ${TARGET_MS} ms)`}`);
  if (!isMet) process.exitCode = 1;
}

/** Stores copies of real sessions' logs and heads. Every other one awaits a decision and has a timer. */
async function fill(store, originals, count) {
  const templates = await Promise.all(originals.map(async (id) => [await store.head(id), await store.read(id)]));
  let next = 0;
  async function copy() {
    for (let index = next++; index < count; index = next++) {
      const [head, records] = templates[index % templates.length];
      const sessionId = `copy-${index}`;
      const claim = await store.claim(sessionId);
      await claim.append({ records, head: { ...head, sessionId }, release: true });
    }
  }
  await Promise.all(Array.from({ length: 500 }, copy));
}

const root = mkdtempSync(join(tmpdir(), "archmax-bench-"));
mkdirSync(join(root, "workflows/desk"), { recursive: true });
writeFileSync(join(root, "workflows/desk/workflow.yaml"), WORKFLOW);
const model = await startModel();
const { child, ask } = await startServer(root, model.url);
const store = openSqliteStore({ directory: join(root, "sessions") });
try {
  for (const round of ["cold", "warm"]) {
    const fire = async (index) => {
      const outcome = await ask("/v1/workflows/desk/triggers/manual", {
        sessionId: `${round}-${index}`,
        message: "Hi",
      });
      assert.deepEqual([outcome.kind, outcome.reply], ["completed", "Done."]);
    };
    model.sessions.peak = 0;
    const start = performance.now();
    const times = await Promise.all(Array.from({ length: CONCURRENT }, (_, index) => timed(() => fire(index))));
    const seconds = ((performance.now() - start) / 1000).toFixed(2);
    console.log(`${CONCURRENT} sessions at once (${round}), each with two ${MODEL_MS} ms model calls and a tool call:`);
    console.log(`  no errors, ${seconds} s in all, ${model.sessions.peak} in mid-turn at the peak; ${spread(times)}`);
  }

  // The one timer that is due is this original's: it is looked for as of its own time, and the copies' come later.
  await ask("/v1/workflows/desk/triggers/approval", { sessionId: "due", message: "Hi" });
  await ask("/v1/workflows/desk/triggers/approval", { sessionId: "parked", message: "Hi" });
  const { wakeAt } = await store.head("due");
  await fill(store, ["parked", "warm-0"], STORED);
  console.log(`Among ${STORED} more stored sessions, half of them awaiting a decision with a timeout:`);
  await lookUp("the server's search for due timers and abandoned sessions", async () => {
    const { heads } = await store.list({ dueBy: wakeAt, order: "due", limit: 200 });
    assert.deepEqual([heads.map(({ sessionId }) => sessionId), await store.abandoned()], [["due"], []]);
  });
  let cursor = "";
  await lookUp("a page of 50 of the inbox, over HTTP", async () => {
    const { decisions, next = "" } = await ask(`/v1/decisions?cursor=${cursor}`);
    assert.ok(decisions.length === 50 || next === "");
    cursor = next;
  });
  await lookUp("a page of 50 completed sessions, over HTTP", async () => {
    assert.equal((await ask("/v1/sessions?status=completed")).sessions.length, 50);
  });
} finally {
  await store.close();
  child.kill();
  await once(child, "exit");
  model.server.close();
  rmSync(root, { recursive: true });
}
