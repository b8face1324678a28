import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WorkflowLoadError } from "../../src/spec/diagnostics.js";
import { deskFolder, ORDER, readEvents, serveDesk } from "../support/served-desk.js";

const WHO = [undefined, "amx_0123456789abcdef_nonsense", "app", "rival", "dana", "eve", "root", "boss", "ann", "vera"];

const HI = { message: "Hi" };
const SAID = { role: "user", parts: [{ type: "text", text: "Any news?" }] };

const MCP_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

// `app` started REFUND and WAITING, and `ann`, an end user, started the refund ANNS. `dana` and `root` approve refunds,
// and `vera` is a viewer. Each cell gets sessions of its own.
// biome-ignore format: a table
const MATRIX = [
  //                                                                              nobody bad  app  rival dana eve  root boss ann  vera
  ["GET /healthz", undefined,                                                     [200, 200, 200, 200, 200, 200, 200, 200, 200, 200]],
  ["GET /openapi.json", undefined,                                                [401, 401, 200, 200, 200, 200, 200, 200, 403, 200]],
  ["GET /v1/me", undefined,                                                       [401, 401, 200, 200, 200, 200, 200, 200, 200, 200]],
  ["GET /v1/workflows", undefined,                                                [401, 401, 200, 200, 200, 200, 200, 200, 403, 200]],
  ["GET /v1/workflows/refund", undefined,                                         [401, 401, 200, 200, 200, 200, 200, 200, 403, 200]],
  ["POST /v1/workflows/chat/triggers/manual", { message: "hi" },                  [401, 401, 200, 200, 403, 403, 200, 200, 403, 403]],
  ["POST /v1/workflows/chat/triggers/manual", { sessionId: "WAITING" },           [401, 401, 200, 403, 403, 403, 200, 200, 403, 403]],
  ["POST /hooks/chat/manual", {},                                                 [404, 404, 404, 404, 404, 404, 404, 404, 404, 404]],
  ["POST /mcp", { jsonrpc: "2.0", id: 1, method: "tools/list" },                  [401, 401, 200, 200, 403, 403, 200, 200, 403, 403]],
  ["GET /mcp", undefined,                                                         [401, 401, 405, 405, 403, 403, 405, 405, 403, 403]],
  ["GET /v1/stats", undefined,                                                    [401, 401, 403, 403, 403, 403, 200, 200, 403, 200]],
  ["GET /metrics", undefined,                                                     [401, 401, 403, 403, 403, 403, 200, 200, 403, 200]],
  ["GET /v1/decisions", undefined,                                                [401, 401, 403, 403, 200, 200, 200, 200, 403, 200]],
  ["GET /v1/sessions", undefined,                                                 [401, 401, 200, 200, 200, 200, 200, 200, 200, 200]],
  ["GET /v1/sessions?q=a&attention=true", undefined,                              [401, 401, 200, 200, 200, 200, 200, 200, 403, 200]],
  ["POST /v1/erase", { variable: "order_id", value: "A-1" },                      [401, 401, 403, 403, 403, 403, 200, 200, 403, 403]],
  ["GET /v1/sessions/REFUND", undefined,                                          [401, 401, 200, 404, 200, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/WAITING", undefined,                                         [401, 401, 200, 404, 404, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/REFUND/steps", undefined,                                    [401, 401, 200, 404, 200, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/REFUND/events?follow=false", undefined,                      [401, 401, 200, 404, 200, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/REFUND/files", undefined,                                    [401, 401, 200, 404, 200, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/REFUND/files/scratchpad/refund.json", undefined,             [401, 401, 200, 404, 200, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/REFUND/files/scratchpad/notes.txt", undefined,               [401, 401, 200, 404, 404, 404, 200, 200, 404, 200]],
  ["GET /v1/sessions/REFUND/case", undefined,                                     [401, 401, 403, 403, 403, 403, 200, 200, 403, 200]],
  ["POST /v1/sessions/REFUND/decision", { to: "declined" },                       [401, 401, 403, 403, 200, 403, 200, 403, 404, 403]],
  ["POST /v1/sessions/WAITING/deliveries", { trigger: "news" },                   [401, 401, 200, 404, 403, 403, 200, 200, 403, 403]],
  ["POST /v1/sessions/REFUND/messages", { message: "Any news?" },                 [401, 401, 200, 404, 403, 403, 200, 200, 404, 403]],
  ["POST /v1/sessions/REFUND/cancel", undefined,                                  [401, 401, 200, 404, 403, 403, 200, 200, 403, 403]],
  ["POST /v1/sessions/REFUND/retry", undefined,                                   [401, 401, 403, 403, 403, 403, 409, 409, 403, 403]],
  ["POST /v1/sessions/REFUND/settle", { call: "s1", done: true },                 [401, 401, 403, 403, 403, 403, 409, 409, 403, 403]],
  ["POST /v1/sessions/REFUND/fork", { at: 1 },                                    [401, 401, 403, 403, 403, 403, 201, 201, 403, 403]],
  ["POST /v1/user-tokens", { workflow: "chat", name: "bob" },                     [401, 401, 200, 200, 403, 403, 200, 200, 403, 403]],
  ["POST /v1/workflows/refund/triggers/manual", { sessionId: "ANNS", ...HI },     [401, 401, 403, 403, 403, 403, 200, 200, 200, 403]],
  ["GET /v1/sessions/ANNS", undefined,                                            [401, 401, 404, 404, 200, 404, 200, 200, 200, 200]],
  ["GET /v1/sessions/ANNS/steps", undefined,                                      [401, 401, 404, 404, 200, 404, 200, 200, 200, 200]],
  ["GET /v1/sessions/ANNS/events?follow=false", undefined,                        [401, 401, 404, 404, 200, 404, 200, 200, 200, 200]],
  ["GET /v1/sessions/ANNS/files", undefined,                                      [401, 401, 404, 404, 200, 404, 200, 200, 200, 200]],
  ["GET /v1/sessions/ANNS/files/scratchpad/refund.json", undefined,               [401, 401, 404, 404, 200, 404, 200, 200, 404, 200]],
  ["POST /v1/sessions/ANNS/messages", { message: "Any news?" },                   [401, 401, 404, 404, 403, 403, 200, 200, 200, 403]],
  ["POST /v1/sessions/ANNS/decision", { to: "paid" },                             [401, 401, 403, 403, 200, 403, 200, 403, 403, 403]],
  ["POST /v1/sessions/ANNS/cancel", undefined,                                    [401, 401, 404, 404, 403, 403, 200, 200, 403, 403]],
  ["POST /v1/chat/refund", { id: "ANNS", message: SAID },                         [401, 401, 404, 404, 403, 403, 200, 200, 200, 403]],
  ["GET /v1/chat/refund/ANNS", undefined,                                         [401, 401, 404, 404, 403, 403, 200, 200, 200, 403]],
  ["GET /v1/chat/refund/new/stream", undefined,                                   [401, 401, 204, 204, 403, 403, 204, 204, 204, 403]],
] as const;

describe("every route against every role", () => {
  test.each(MATRIX)("%s %j", async (route, body, expected) => {
    const desk = await serveDesk();
    desk.tokens.set("ann", await desk.userToken("ann", { workflow: "refund", ...ORDER }));
    const statuses = [];
    for (const [index, who] of WHO.entries()) {
      const id = `s${route.startsWith("GET") ? 0 : index}`;
      const request = `${route} ${JSON.stringify(body)}`;
      if (id === `s${index}` && request.includes("REFUND")) await desk.refund(id);
      if (id === `s${index}` && request.includes("WAITING")) await desk.chat(id, "wait");
      if (id === `s${index}` && request.includes("ANNS")) {
        await desk.ask("ann", "POST /v1/workflows/refund/triggers/manual", { sessionId: id });
      }
      const before = await desk.server.runtime.sessions.list();
      const [path, text] = [route, JSON.stringify(body)].map((part) => part?.replace(/REFUND|WAITING|ANNS/, id));
      const answer = await desk.ask(who, path, text, route.endsWith("/mcp") ? MCP_HEADERS : {});
      statuses.push(answer.status);
      // The 405 is the protocol's own, and has its shape.
      if (answer.status < 400 || answer.status === 405) continue;
      expect(answer.body).toEqual({ error: { code: expect.any(String), message: expect.any(String) } });
      if (!route.endsWith("fork")) expect(await desk.server.runtime.sessions.list()).toEqual(before);
    }
    expect(statuses).toEqual(expected);
  });

  test("the table leaves out no route of the OpenAPI document", async () => {
    const { body } = await (await serveDesk()).ask("root", "GET /openapi.json");
    const routes = Object.entries(body.paths)
      .filter(([path]) => !path.includes("/triggers/"))
      .map(([path, item]) => new RegExp(`^${Object.keys(item)[0]} ${path.replace(/\{\w+\}/g, ".+")}(\\?|$)`, "i"));
    expect(routes.filter((pattern) => !MATRIX.some(([route]) => pattern.test(route)))).toEqual([]);
  });
});

test("lists hold only what each person may see", async () => {
  const { ask, refund, chat } = await serveDesk();
  await refund("first");
  await refund("second");
  await chat("talk", "hi");
  await ask("rival", "POST /v1/workflows/chat/triggers/manual", { sessionId: "theirs" });
  const ids = async (who, path) => {
    const { body } = await ask(who, `GET /v1/${path}`);
    return (body.sessions ?? body.decisions).map(({ sessionId }) => sessionId);
  };

  expect(await ids("app", "sessions")).toEqual(["talk", "second", "first"]);
  expect(await ids("rival", "sessions?principal=app")).toEqual(["theirs"]);
  expect(await ids("dana", "sessions")).toEqual(["second", "first"]);
  expect(await ids("eve", "sessions")).toEqual([]);
  expect(await ids("root", "sessions?status=completed,failed&principal=app")).toEqual(["talk"]);
  expect(await ids("dana", "decisions")).toEqual(["first", "second"]);
  expect(await ids("eve", "decisions?all=true")).toEqual([]);
  expect(await ids("boss", "decisions")).toEqual([]);
  expect(await ids("boss", "decisions?all=true")).toEqual(["first", "second"]);
});

test("a child is seen by whoever started its caller, and is decided from the inbox", async () => {
  const { ask, payments } = await serveDesk();
  await ask("app", "POST /v1/workflows/parent/triggers/manual", { sessionId: "p", message: "go" });
  expect((await ask("app", "GET /v1/sessions/p")).body.children).toMatchObject([{ sessionId: "p~1" }]);
  expect((await ask("app", "GET /v1/sessions/p~1")).status).toBe(200);
  expect((await ask("rival", "GET /v1/sessions/p~1")).status).toBe(404);
  expect((await ask("rival", "GET /v1/sessions?parent=p")).status).toBe(404);

  expect((await ask("dana", "GET /v1/decisions")).body.decisions).toMatchObject([{ sessionId: "p~1", seq: 1 }]);
  const decided = await ask("dana", "POST /v1/sessions/p~1/decision", { to: "paid", seq: 1 });
  expect(decided.body).toMatchObject({ sessionId: "p", kind: "completed" });
  expect(payments).toHaveLength(1);
  for (const id of ["p", "p~1"]) {
    const answers = await Promise.all(["dana", "eve"].map((who) => ask(who, `GET /v1/sessions/${id}`)));
    expect(answers.map(({ status }) => status)).toEqual([200, 404]);
  }
});

test("an approver is not shown the children that are someone else's to decide", async () => {
  const gate = (who) => `states:
  sign: { type: human, instructions: Sign., approvers: [${who}], triggers: { manual: }, transitions: [{ to: signed }] }
  signed: { instructions: Thank them. }`;
  const rootDir = deskFolder({
    "workflows/danas/workflow.yaml": gate("dana"),
    "workflows/eves/workflow.yaml": gate("eve"),
    "workflows/both/workflow.yaml":
      "states: { ask: { instructions: Ask., triggers: { manual: }, tools: { allow: [archmax_workflow_danas, archmax_workflow_eves] } } }",
  });
  const calls = ["danas", "eves"].map((slug) => ({ name: `archmax_workflow_${slug}`, args: {} }));
  const answer = async ({ asker }) => (asker.purpose === "reply" ? { text: "Wait.", calls: [] } : { text: "", calls });
  const { ask } = await serveDesk({ rootDir, model: { id: "both", answer } });
  await ask("app", "POST /v1/workflows/both/triggers/manual", { sessionId: "p" });
  const children = async (who) =>
    (await ask(who, "GET /v1/sessions/p")).body.children.map(({ workflow }) => workflow).sort();
  expect(await Promise.all(["app", "dana", "eve"].map(children))).toEqual([["danas", "eves"], ["danas"], ["eves"]]);
  expect((await ask("dana", "GET /v1/sessions/p~2")).status).toBe(404);
});

test("a workflow's diagnostics, which may quote it, reach no caller through an error", async () => {
  const { ask, chat, server, reports } = await serveDesk();
  await chat("s", "wait");
  const diagnostic = { severity: "error", file: "workflow.yaml", message: "SECRET criteria" };
  vi.spyOn(server.runtime, "deliver").mockRejectedValue(new WorkflowLoadError("chat", [diagnostic]));
  const { status, text } = await ask("app", "POST /v1/sessions/s/deliveries", { trigger: "news" });
  expect([status, text.includes("SECRET"), reports.join().includes("SECRET")]).toEqual([503, false, true]);
});

test("the heartbeat keeps an event stream open, and closes it once its token is revoked", async () => {
  const { open, chat, server } = await serveDesk();
  await chat("s", "hi");
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const response = await open("app", "GET /v1/sessions/s/events?after=1000");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  expect((await reader.read()).value).toBe(": open\n\n");
  vi.advanceTimersByTime(15_000);
  expect((await reader.read()).value).toBe(": alive\n\n");

  await server.tokens.revoke("app");
  vi.advanceTimersByTime(15_000);
  expect(await reader.read()).toEqual({ done: true, value: undefined });
});

test("only an admin sees a grader's criteria or a script", async () => {
  const { ask, open, refund } = await serveDesk();
  const fired = await refund("r");
  const paths = [
    "/v1/workflows/refund",
    ...["", "/steps", "/events?follow=false"].map((end) => `/v1/sessions/r${end}`),
  ];
  expect(fired.text).not.toContain("SECRET");
  for (const path of paths) expect((await ask("root", `GET ${path}`)).text).toContain("SECRET");
  for (const path of [...paths, "/v1/workflows", "/v1/sessions", "/openapi.json"]) {
    for (const who of ["app", "dana"])
      expect((await ask(who, `GET ${path}`)).text).not.toMatch(/SECRET|export default/);
  }
  expect((await ask("app", "GET /v1/sessions/r/files/skills/refunds/scripts/rate.js")).status).toBe(404);

  await ask("dana", "POST /v1/sessions/r/decision", { to: "declined" });
  const { lastEventId } = (await ask("app", "GET /v1/sessions/r/steps")).body;
  const live = readEvents(await open("app", `GET /v1/sessions/r/events?after=${lastEventId}`), "parked");
  await ask("app", "POST /v1/workflows/refund/triggers/manual", {
    sessionId: "r",
    variables: { ...ORDER.variables, order_id: "A-2" },
  });
  expect((await live).map(({ type }) => type)).toContain("grader-result");
  expect(JSON.stringify(await live)).not.toContain("SECRET");
});

test("`by` is the token's name, and cannot be given", async () => {
  const { ask, refund } = await serveDesk();
  await refund("r");
  expect((await ask("eve", "POST /v1/sessions/r/decision", { to: "paid", by: "dana" })).status).toBe(422);
  const { body } = await ask("dana", "POST /v1/sessions/r/decision", { to: "paid", comment: "Fine." });
  expect(body.trail).toContainEqual(expect.objectContaining({ kind: "human", by: "dana", reason: "Fine." }));
  expect((await ask("dana", "GET /v1/sessions/r")).status).toBe(200);
});

test("a token is stored as a hash, and stops working when it is revoked", async () => {
  const { ask, server, tokens, rootDir } = await serveDesk();
  const token = tokens.get("dana");
  expect((await ask(token, "GET /v1/me")).body).toEqual({ name: "dana", role: "approver" });
  expect(
    (
      await ask(
        token.replace(/.$/, (last) => (last === "0" ? "1" : "0")),
        "GET /v1/me",
      )
    ).status,
  ).toBe(401);
  await expect(server.tokens.create("dana", "admin")).rejects.toThrow("already");
  await expect(server.tokens.create("webhook:shop", "caller")).rejects.toThrow("cannot name a token");
  expect(await server.tokens.createFirst()).toBeUndefined();
  await server.tokens.revoke("dana");
  expect((await ask(token, "GET /v1/me")).status).toBe(401);

  await server.close();
  const stored = readdirSync(join(rootDir, "sessions"), { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => readFileSync(join(rootDir, "sessions", name), "latin1"))
    .join();
  expect(stored).toContain("approver");
  expect(stored).not.toContain(tokens.get("eve").slice(-64));
});

test("authenticate plugs in another login, and fails closed", async () => {
  const logins = { "dana=1": { name: "dana", role: "approver" }, "odd=1": { name: "odd", role: "owner" } };
  const { ask, refund, reports } = await serveDesk({ authenticate: ({ headers }) => logins[headers.get("cookie")] });
  await refund("r");
  const decide = (headers) => ask(undefined, "POST /v1/sessions/r/decision", { to: "paid" }, headers);

  expect((await decide({ cookie: "who=1" })).status).toBe(401);
  expect((await decide({ cookie: "odd=1" })).status).toBe(500);
  expect(reports.join()).toContain("authenticate must give");
  expect((await decide({ cookie: "dana=1", "sec-fetch-site": "cross-site" })).status).toBe(403);
  expect((await decide({ cookie: "dana=1", "sec-fetch-site": "same-origin" })).body.kind).toBe("completed");
});
