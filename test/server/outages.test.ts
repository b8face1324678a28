// On a server, an outage puts accepted work aside, and it finishes afterwards with nobody's help.
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { ModelError } from "../../src/index.js";
import { shopServer } from "../support/mcp-server.mjs";
import { edges, human, START } from "../support/rig.js";
import { deskFolder, eventually, serveDesk } from "../support/served-desk.js";

const ASYNC = { prefer: "respond-async" };
const code = (name: string, rest = {}) => ({ type: "code", script: `scripts/${name}.js`, ...rest });

const FILES = {
  "workflows/payout/workflow.yaml": {
    states: {
      review: { ...START, ...human("pay") },
      pay: { instructions: "Pay.", tools: { allow: ["pay"] }, on_error: "gave-up" },
      "gave-up": code("nothing"),
    },
  },
  "workflows/payout/scripts/nothing.js": "export default () => {};",
  "workflows/fan/workflow.yaml": {
    states: { run: code("run", { ...START, tools: { allow: ["pay", "archmax_workflow_chat"] } }) },
  },
  "workflows/fan/scripts/run.js":
    "export default ({ tools }) => Promise.all([tools.pay({}), tools.archmax_workflow_chat({})]);",
  "workflows/graded/workflow.yaml": {
    states: {
      check: { ...START, type: "grader", instructions: "Judge.", transitions: edges("done") },
      done: code("nothing"),
    },
  },
  "workflows/graded/scripts/nothing.js": "export default () => {};",
};

function provider() {
  const state = { isDown: false, refusals: 0 };
  const model = {
    id: "flaky",
    async answer({ asker, messages }) {
      if (state.isDown) throw new ModelError("transient", `The provider answered 503 (${++state.refusals}).`);
      if (asker.purpose === "grader")
        return { text: "", calls: [{ name: "archmax_advance", args: { to: "done", reason: "ok" } }] };
      const pays = asker.state === "pay" && messages.at(-1).role !== "tool";
      return pays
        ? { text: "", calls: [{ name: "pay", args: { id: asker.sessionId } }] }
        : { text: "Done.", calls: [] };
    },
  };
  return Object.assign(state, { model });
}

async function serveFlaky(options = {}) {
  const upstream = provider();
  const desk = await serveDesk({ rootDir: deskFolder(FILES), model: upstream.model, ...options });
  const isPutAside = (id: string) =>
    eventually(async () => {
      const { body } = await desk.ask("root", `GET /v1/sessions/${id}`);
      expect(body).toMatchObject({ status: "running", retryAt: expect.any(String), cause: expect.any(String) });
    });
  const fire = (workflow: string, sessionId: string, headers = {}) =>
    desk.ask("app", `POST /v1/workflows/${workflow}/triggers/manual`, { sessionId, message: "Hello." }, headers);
  return { ...desk, upstream, isPutAside, fire };
}

test("approvals and messages that are accepted during an outage all finish, with few requests meanwhile", async () => {
  const { ask, fire, upstream, isPutAside, reaches, payments, reports } = await serveFlaky({ concurrency: 2 });
  const ids = Array.from({ length: 20 }, (_, index) => `s${index}`);
  for (const id of ids) await fire("payout", id);
  upstream.isDown = true;
  for (const id of ids) {
    expect((await ask("dana", `POST /v1/sessions/${id}/decision`, { to: "pay" })).status).toBe(202);
    await fire("chat", `chat-${id}`, ASYNC);
  }
  for (const id of ids) await isPutAside(`chat-${id}`);
  expect(upstream.refusals).toBeLessThan(15);
  expect(reports).toContainEqual(expect.stringContaining("waits out an outage"));

  upstream.isDown = false;
  for (const id of ids) {
    expect((await reaches(id, "completed")).retryAt).toBeUndefined();
    expect((await reaches(`chat-${id}`, "completed")).messages.at(-1).text).toBe("Done.");
  }
  expect(payments.map(({ id }) => id).sort()).toEqual(ids.toSorted());
});

test("a message behind a turn that is put aside waits too, also across a restart", async () => {
  const first = await serveFlaky();
  first.upstream.isDown = true;
  await first.fire("chat", "s", ASYNC);
  await first.isPutAside("s");
  expect((await first.ask("app", "POST /v1/sessions/s/messages", { message: "Anyone?" })).status).toBe(202);
  await first.server.close({ graceMs: 0 });

  const { server } = await serveFlaky({ rootDir: first.rootDir });
  const texts = async () => (await server.runtime.sessions.get("s")).messages.map(({ text }) => text);
  await eventually(async () => expect(await texts()).toEqual(["Hello.", "Done.", "Anyone?", "Done."]));
});

test("after a day the state fails, and on_error applies", async () => {
  let ahead = 0;
  const { ask, fire, upstream, isPutAside, reaches } = await serveFlaky({ clock: () => Date.now() + ahead });
  await fire("payout", "s");
  upstream.isDown = true;
  await ask("dana", "POST /v1/sessions/s/decision", { to: "pay" });
  await isPutAside("s");
  ahead = 86_400_000;
  const { trail } = await reaches("s", "completed");
  expect(trail.at(-1)).toMatchObject({ to: "gave-up", kind: "on_error", reason: expect.stringContaining("24 hours") });
});

test("a child's outage lets the payment beside it finish, and a grader's fails no state", async () => {
  const paid = [];
  const handler = (_, { signal }) => new Promise((done) => setTimeout(() => done(paid.push(signal.aborted)), 2_500));
  const { fire, upstream, isPutAside, reaches } = await serveFlaky({
    tools: { pay: { description: "Pays.", inputSchema: { type: "object" }, handler } },
  });
  upstream.isDown = true;
  for (const workflow of ["fan", "graded"]) await fire(workflow, workflow, ASYNC);
  for (const id of ["fan", "graded"]) await isPutAside(id);
  upstream.isDown = false;
  expect((await reaches("fan", "completed")).unsettled).toBeUndefined();
  expect([(await reaches("graded", "completed")).state, paid]).toEqual(["done", [false]]);
});

test("a turn that is put aside can be cancelled", async () => {
  const { ask, fire, upstream, isPutAside } = await serveFlaky();
  upstream.isDown = true;
  await fire("fan", "s", ASYNC);
  await isPutAside("s");
  expect((await ask("app", "POST /v1/sessions/s/cancel")).body.exit.code).toBe("turn-cancelled");
  expect((await ask("app", "GET /v1/sessions/s~1")).body.status).toBe("failed");
});

test("a message to a parked session is answered after the outage, and its decision stays in the inbox", async () => {
  const { ask, fire, upstream, isPutAside, reaches } = await serveFlaky();
  await fire("payout", "s");
  upstream.isDown = true;
  await ask("app", "POST /v1/sessions/s/messages", { message: "Any news?" }, ASYNC);
  await isPutAside("s");
  expect((await ask("dana", "GET /v1/decisions")).body.decisions).toHaveLength(1);
  expect((await ask("dana", "POST /v1/sessions/s/decision", { to: "nowhere" })).status).toBe(422);
  upstream.isDown = false;
  expect((await reaches("s", "awaiting_decision")).messages.slice(-2).map(({ text }) => text)).toEqual([
    "Any news?",
    "Done.",
  ]);
});

test("someone who waits for a reply is told that there is none, and an admin can retry a failed turn", async () => {
  let isRefused = false;
  const answer = async () =>
    isRefused ? Promise.reject(new ModelError("refused", "Bad key.")) : { text: "Done.", calls: [] };
  const { ask, fire, reports, server } = await serveFlaky({ model: { id: "m", answer } });
  await fire("payout", "parked");
  isRefused = true;
  expect(await ask("app", "POST /v1/sessions/parked/messages", { message: "Any news?" })).toMatchObject({
    status: 503,
  });
  expect((await server.runtime.sessions.timeline("parked")).at(-1).events.at(-1).unanswered).toBe("Bad key.");
  expect((await fire("chat", "s")).body.kind).toBe("failed");
  expect(reports).toEqual([expect.stringContaining("Nothing was said"), expect.stringContaining("archmax retry")]);

  isRefused = false;
  expect((await ask("app", "POST /v1/sessions/s/retry")).status).toBe(403);
  expect((await ask("root", "POST /v1/sessions/s/retry")).body).toMatchObject({ kind: "completed", reply: "Done." });
  expect((await ask("root", "POST /v1/sessions/s/retry", undefined, ASYNC)).status).toBe(409);
});

test("an approved call of an MCP server that is down is made once it is back", async () => {
  const handler = createMcpHandler(shopServer);
  let calls = 0;
  async function listen(port: number) {
    const fetch = async (request: Request) => {
      if ((await request.clone().text()).includes("tools/call")) calls++;
      return handler.fetch(request);
    };
    const listener = serve({ fetch, hostname: "127.0.0.1", port, overrideGlobalObjects: false });
    await once(listener, "listening");
    onTestFinished(() => void listener.close().closeAllConnections());
    return listener;
  }
  const listener = await listen(0);
  const { port } = listener.address();
  const rootDir = deskFolder({
    "workflows/shop/workflow.yaml": {
      guarantees: [{ tool: "shop__order", after: "review" }],
      states: { review: { ...START, ...human("pay") }, pay: code("pay", { tools: { allow: ["shop__order"] } }) },
    },
    "workflows/shop/scripts/pay.js": 'export default ({ tools }) => tools.shop__order({ id: "A-1" });',
  });
  const { ask, fire, isPutAside, reaches } = await serveFlaky({
    rootDir,
    mcpServers: { shop: { url: `http://127.0.0.1:${port}/mcp` } },
  });
  await fire("shop", "s");
  listener.close().closeAllConnections();
  await once(listener, "close");
  await new Promise((done) => setTimeout(done, 100));

  expect((await ask("dana", "POST /v1/sessions/s/decision", { to: "pay" })).status).toBe(202);
  await isPutAside("s");
  await listen(port);
  expect([(await reaches("s", "completed")).unsettled, calls]).toEqual([undefined, 1]);
});
