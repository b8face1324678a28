import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { eventually, ORDER, readEvents, serveDesk } from "../support/served-desk.js";
import { writeFiles } from "../support/workspace.js";

const ASYNC = { prefer: "respond-async" };
const CHAT = "POST /v1/workflows/chat/triggers/manual";
const REFUND = "POST /v1/workflows/refund/triggers/manual";

test.each([
  [REFUND, { variables: { amount: "20" } }, 422, ["order_id", "amount"]],
  [CHAT, { mesage: "hi", variables: [] }, 422, ["variables", "mesage"]],
  [CHAT, { files: { scan: { name: "a.pdf", base64: "not base64!" } } }, 422, ["scan"]],
  [CHAT, { sessionId: "a~1" }, 422, [undefined]],
  [CHAT, "[1]", 422, [undefined]],
  [CHAT, "{ not json", 400],
  [CHAT, { message: "x".repeat(2_000) }, 413],
  [CHAT, { sessionId: "x".repeat(600) }, 413],
  [CHAT, { sessionId: "r" }, 409],
  ["POST /v1/workflows/chat/triggers/nope", {}, 404],
  ["POST /v1/workflows/nope/triggers/manual", {}, 404],
  ["POST /v1/sessions/r/decision", { to: "elsewhere" }, 422, ["to"]],
  ["POST /v1/sessions/r/decision", { to: "paid", seq: 7 }, 409],
  ["POST /v1/sessions/nope/decision", { to: "paid" }, 404],
  ["POST /v1/sessions/r/deliveries", { trigger: "news" }, 409],
  ["POST /v1/sessions/r/messages", { message: " " }, 422, ["message"]],
  ["POST /v1/sessions/r/fork", { at: 999 }, 422, [undefined]],
  ["GET /v1/sessions?status=done&limit=0", undefined, 422, ["limit", "status"]],
  ["GET /v1/sessions?cursor=nonsense", undefined, 422, [undefined]],
  ["GET /v1/sessions/%E0%A4%A", undefined, 404],
  ["DELETE /v1/sessions/r", undefined, 404],
])("refusal %#: %s changes nothing", async (route, body, status, names = undefined) => {
  const { ask, refund, server } = await serveDesk({ maxBodyBytes: 1_000 });
  await refund("r");
  const before = await server.runtime.sessions.list();
  for (const headers of [{}, ASYNC]) {
    const answer = await ask("root", route, body, headers);
    expect([answer.status, answer.body.error.issues?.map(({ name }) => name)]).toEqual([status, names]);
  }
  expect(await server.runtime.sessions.list()).toEqual(before);
  expect(await server.runtime.store.queueLength()).toBe(0);
});

test("respond-async answers before the turn ends, with a session that can be read", async () => {
  const { ask, chat, held, release, reaches } = await serveDesk();
  const accepted = await chat(undefined, "hang", ASYNC);
  expect([accepted.status, accepted.body.status]).toEqual([202, "accepted"]);
  await eventually(() => expect(held).toHaveLength(1));
  expect((await ask("app", `GET ${accepted.headers.get("location")}`)).body.status).toBe("running");
  await ask("app", `POST ${accepted.headers.get("location")}/messages`, { message: "and then" }, ASYNC);
  release();
  await eventually(async () => {
    const { messages } = await reaches(accepted.body.sessionId, "completed");
    expect(messages.map(({ text }) => text)).toEqual(["hang", "Heard: hang", "and then", "Heard: and then"]);
  });
});

async function withSlotTaken() {
  const desk = await serveDesk({ concurrency: 1 });
  await desk.chat("busy", "hang", ASYNC);
  await eventually(() => expect(desk.held).toHaveLength(1));
  return desk;
}

test("a new session that waits for a slot can be read and followed, by its sender alone", async () => {
  const { ask, open, chat, release, reaches } = await withSlotTaken();
  const location = (await chat("q", "hello", ASYNC)).headers.get("location");
  const read = async (end = "") => (await ask("app", `GET ${location}${end}`)).body;
  expect(await read()).toMatchObject({ workflow: "chat", status: "running", queued: true, steps: 0, principal: "app" });
  expect([await read("/steps"), await read("/files")]).toEqual([{ steps: [], lastEventId: 0 }, { files: [] }]);
  const events = readEvents(await open("app", `GET ${location}/events`), "turn-end");

  const refusals = await Promise.all([
    ask("rival", `GET ${location}`),
    ask("dana", `GET ${location}`),
    ask("rival", `POST ${location}/cancel`),
    ask("rival", CHAT, { sessionId: "q" }),
    ask("rival", CHAT, { sessionId: "q" }, ASYNC),
    ask("app", REFUND, { sessionId: "q", ...ORDER }, ASYNC),
    ask("app", `POST ${location}/messages`, { message: "more" }),
    ask("app", `POST ${location}/deliveries`, { trigger: "news" }),
    ask("root", `POST ${location}/decision`, { to: "paid" }),
    ask("root", `POST ${location}/fork`, { at: 1 }),
    ask("root", "POST /v1/sessions/busy/fork", { at: 1, sessionId: "q" }),
  ]);
  expect(refusals.map(({ status }) => status)).toEqual([404, 404, 404, 403, 403, 409, 409, 409, 409, 409, 409]);
  expect((await read()).queued).toBe(true);

  release();
  await reaches("q", "completed");
  expect(await read()).toMatchObject({ status: "completed", queued: false });
  expect(await events).toContainEqual(expect.objectContaining({ type: "agent-text", text: "Heard: hello" }));
});

test("a session says that its next input is still queued", async () => {
  const { ask, chat } = await withSlotTaken();
  await chat("s", "one");
  await chat("s", "two", ASYNC);
  expect((await ask("app", "GET /v1/sessions/s")).body).toMatchObject({ status: "completed", queued: true });
});

test("a session that is cancelled in the queue never runs, also when its request is repeated", async () => {
  const { ask, chat, server, release, reaches } = await withSlotTaken();
  const fire = () => chat("q", "hello", { ...ASYNC, "idempotency-key": "k" });
  await fire();
  const cancelled = { kind: "failed", exit: { code: "turn-cancelled" } };
  expect((await ask("app", "POST /v1/sessions/q/cancel")).body).toMatchObject(cancelled);
  expect(await server.runtime.store.queueLength()).toBe(0);
  release();
  await reaches("busy", "completed");
  expect((await fire()).body).toMatchObject(cancelled);
  expect((await ask("app", "GET /v1/sessions/q")).body).toMatchObject({ status: "failed", messages: [] });
  expect((await chat("q", "again")).body.reply).toBe("Heard: again");
  expect((await ask("root", "POST /v1/sessions/q/fork", { at: 2 })).status).toBe(201);
});

test("a queued start that an edit has made invalid ends as rejected, where its sender looks for it", async () => {
  const { ask, chat, rootDir, release, reaches } = await withSlotTaken();
  await chat("q", "hello", ASYNC);
  const yaml = "states: { talk: { instructions: Talk., triggers: { manual: { requires: [member_id] } } } }";
  writeFiles(rootDir, { "workflows/chat/workflow.yaml": yaml });
  await eventually(async () => expect((await ask("app", "GET /v1/workflows/chat")).body.triggers).toHaveLength(1));
  release();
  await reaches("q", "rejected");
  expect((await ask("app", "GET /v1/sessions/q")).body.rejected).toContain("'member_id'");
});

test("a field that is null counts as left out", async () => {
  const { ask } = await serveDesk();
  const { body } = await ask("app", CHAT, { sessionId: null, message: "hi", variables: { note: null }, files: null });
  expect(body).toMatchObject({ reply: "Heard: hi", variables: { note: { value: null } } });
});

test("an Idempotency-Key runs once for its sender, and means nothing to another", async () => {
  const { ask, chat, server } = await serveDesk();
  const key = { "idempotency-key": "k" };
  const [first, racing] = await Promise.all([chat(undefined, "one", key), chat(undefined, "one", key)]);
  expect(racing.body).toEqual(first.body);
  expect((await chat(undefined, "one", { ...key, ...ASYNC })).body).toEqual(first.body);
  expect((await server.runtime.sessions.get(first.body.sessionId)).messages).toHaveLength(2);
  expect((await ask("rival", CHAT, { message: "two" }, key)).body.reply).toBe("Heard: two");
});

test("of racing decisions one lands, and a keyed repeat gets the first answer", async () => {
  const { ask, refund, payments } = await serveDesk();
  await refund("r");
  const decide = (who) => ask(who, "POST /v1/sessions/r/decision", { to: "paid" }, { "idempotency-key": "k" });
  const answers = await Promise.all([decide("dana"), decide("root")]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  const winner = answers.findIndex(({ status }) => status === 200);
  expect((await decide(["dana", "root"][winner])).body).toEqual(answers[winner].body);
  expect(payments).toEqual([{ order_id: "A-1" }]);
});

test("past the queue's limit a firing gets 429, and a decision still lands", async () => {
  const { ask, chat, refund, held, release, reaches } = await serveDesk({ maxQueue: 2, concurrency: 1 });
  await refund("r");
  await chat("running", "hang", ASYNC);
  await eventually(() => expect(held).toHaveLength(1));
  await chat("q1", "one", ASYNC);
  await ask("rival", "POST /v1/workflows/chat/triggers/manual", { sessionId: "q2", message: "two" }, ASYNC);
  for (const headers of [{}, ASYNC]) {
    const refused = await chat("q3", "three", headers);
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
  }
  expect((await ask("dana", "POST /v1/sessions/r/decision", { to: "paid" })).status).toBe(200);
  release();
  await reaches("q2", "completed");
  expect((await chat("q3", "three")).status).toBe(200);
});

test("a turn that fails answers with its outcome, and a missing model with 503", async () => {
  expect((await (await serveDesk()).chat("s", "fail")).body).toMatchObject({
    kind: "failed",
    exit: { success: false },
  });
  const unconfigured = await (await serveDesk({ model: undefined })).chat("s", "hi");
  expect([unconfigured.status, unconfigured.body.error.message]).toEqual([503, expect.stringContaining("ARCHMAX_")]);
});

test("a message to a finished session brings its required inputs again", async () => {
  const { ask } = await serveDesk();
  await ask("app", "POST /v1/workflows/chat/triggers/member", { sessionId: "s", variables: { member_id: 7 } });
  const { body } = await ask("app", "POST /v1/sessions/s/messages", { message: "more" });
  expect(body).toMatchObject({ kind: "completed", reply: "Heard: more", variables: { member_id: { value: 7 } } });
});

test("any session id and file name makes the round trip, and a file is only ever an attachment", async () => {
  const { ask, open } = await serveDesk();
  const unit = fc.constantFrom(..."aZ/%+=<>@?#&\"' é💥", "%2F", "%25");
  const text = fc.string({ unit, minLength: 1, maxLength: 8 });
  let run = 0;
  const property = fc.asyncProperty(text, text, fc.uint8Array(), async (id, name, bytes) => {
    const sessionId = `${++run}${id}`;
    const document = { name: `f${name.replaceAll("/", "")}.html`, base64: Buffer.from(bytes).toString("base64") };
    const fired = await ask("app", "POST /v1/workflows/chat/triggers/upload", { sessionId, files: { document } });
    const path = fired.body.variables.document.value.split("/").map(encodeURIComponent).join("/");
    const file = await open("app", `GET /v1/sessions/${encodeURIComponent(sessionId)}/files/${path}`);
    expect(new Uint8Array(await file.arrayBuffer())).toEqual(bytes);
    expect(file.headers.get("content-type")).toBe("application/octet-stream");
    expect(file.headers.get("content-disposition")).toMatch(
      /^attachment; filename="[\w.-]+"(; filename\*=UTF-8''[%\w]+)?$/,
    );
    expect(file.headers.get("content-security-policy")).toContain("default-src 'none'");
  });
  await fc.assert(property, { seed: 6, numRuns: 30 });
});

test("a file near the size limit is taken", async () => {
  const { ask } = await serveDesk();
  const document = { name: "big.bin", base64: Buffer.alloc(18_000_000, 7).toString("base64") };
  await ask("app", "POST /v1/workflows/chat/triggers/upload", { sessionId: "s", files: { document } });
  expect((await ask("app", "GET /v1/sessions/s/files")).body.files).toMatchObject([{ size: 18_000_000 }]);
});

test("sessions come in pages", async () => {
  const { ask, chat } = await serveDesk();
  for (const id of "abc") await chat(id, "hi");
  const first = (await ask("app", "GET /v1/sessions?workflow=chat&limit=2&status=")).body;
  const second = (await ask("app", `GET /v1/sessions?workflow=chat&limit=2&cursor=${first.next}`)).body;
  expect([...first.sessions, ...second.sessions].map(({ sessionId }) => sessionId)).toEqual(["c", "b", "a"]);
  expect(second.next).toBeUndefined();
  expect((await ask("app", "GET /v1/sessions?limit=1000")).body.sessions).toHaveLength(3);
});

test("events resume from Last-Event-ID, and hanging up cancels nothing", async () => {
  const { ask, open, chat, held, release, reaches } = await serveDesk();
  await chat("s", "hang", ASYNC);
  await eventually(() => expect(held).toHaveLength(1));
  const seen = await readEvents(await open("root", "GET /v1/sessions/s/events"), "message");
  const rest = readEvents(
    await open("root", "GET /v1/sessions/s/events", undefined, { "last-event-id": seen.at(-1).id }),
    "turn-end",
  );
  await ask("root", "GET /v1/sessions/s");
  release();
  await reaches("s", "completed");

  const whole = await readEvents(await open("root", "GET /v1/sessions/s/events?follow=false"));
  expect([...seen, ...(await rest)].filter(({ live }) => !live)).toEqual(whole);
  expect(whole.map(({ id }) => Number(id))).toEqual(whole.map((_, index) => index + 1));
  expect(await rest).toContainEqual(expect.objectContaining({ event: "agent-text-delta", id: undefined }));
  expect((await ask("root", "GET /v1/sessions/s/steps")).body.lastEventId).toBe(whole.length);
});

test("a stream stops watching the store however its client leaves", async () => {
  const { server, open, chat, tokens } = await serveDesk();
  await chat("s", "hi");
  const unwatch = vi.fn();
  const watch = vi.spyOn(server.runtime.store, "watch").mockReturnValue(unwatch);
  await open("app", "HEAD /v1/sessions/s/events");
  await readEvents(await open("app", "GET /v1/sessions/s/events"), "turn-end");
  const leaving = new AbortController();
  const headers = { authorization: `Bearer ${tokens.get("app")}` };
  const request = new Request("http://127.0.0.1/v1/sessions/s/events", { headers, signal: leaving.signal });
  await server.fetch(request);
  await eventually(() => expect(watch).toHaveBeenCalledTimes(2));
  leaving.abort();
  await eventually(() => expect(unwatch).toHaveBeenCalledTimes(2));
  expect(request.signal.aborted).toBe(true);
});

test("cancel stops a running turn, and a fork made in mid-turn carries on", async () => {
  const { ask, chat, refund, held, reaches } = await serveDesk();
  const turn = chat("s", "hang");
  await eventually(() => expect(held).toHaveLength(1));
  await ask("app", "POST /v1/sessions/s/cancel");
  expect((await turn).body.exit.code).toBe("turn-cancelled");
  expect((await ask("app", "POST /v1/sessions/s/cancel")).status).toBe(409);

  await refund("r");
  expect((await ask("root", "POST /v1/sessions/r/fork", { at: 1, sessionId: "f" })).body.status).toBe("running");
  await reaches("f", "awaiting_decision");
});

test("an admin is shown each state's tools and guards, and what is guaranteed", async () => {
  const { body } = await (await serveDesk()).ask("root", "GET /v1/workflows/refund");
  const { detail } = body.states.find(({ slug }) => slug === "paid");
  expect(detail).toMatchObject({ tools: expect.arrayContaining(["pay"]), script: { path: "scripts/pay.js" } });
  expect(detail.guards).toEqual([expect.stringContaining("${{order_id}}")]);
  expect(body.guarantees).toEqual([expect.stringContaining("'pay' is called only after")]);
});

test("the OpenAPI document has each trigger's signature, and real answers fit it", async () => {
  const { ask, refund } = await serveDesk();
  const { paths, components, servers } = (await ask("app", "GET /openapi.json")).body;
  expect(servers).toEqual([{ url: "http://127.0.0.1" }]);
  const fits = ({ content }, value) =>
    new Validator({ ...content["application/json"].schema, components }, { defaultDraft: "2020-12" }).validate(value)
      .valid;

  const firing = paths["/v1/workflows/refund/triggers/manual"].post;
  expect(fits(firing.requestBody, ORDER)).toBe(true);
  expect(fits(firing.requestBody, { variables: { order_id: "A-1", amount: 0 } })).toBe(false);
  expect(fits(firing.responses[200], (await refund("r")).body)).toBe(true);
  expect(fits(firing.responses.default, (await ask("app", REFUND, {})).body)).toBe(true);
  for (const [path, { get }] of Object.entries(paths)) {
    if (!get?.responses[200].content["application/json"]) continue;
    const { body } = await ask("root", `GET ${path.replace("{id}", "r").replace(/{slug}|{workflow}/, "refund")}`);
    expect([path, fits(get.responses[200], body)]).toEqual([path, true]);
  }
});

test("a variable at the top of a body is refused with the fields that the body takes", async () => {
  const { ask } = await serveDesk();
  const { body } = await ask("app", CHAT, { order_id: "A-1" });
  expect(body.error.message).toMatch(/no field 'order_id'\. It takes .*'variables'/);
});
