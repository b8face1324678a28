import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createRuntime, openSqliteStore } from "../../src/index.js";
import { deskFolder, eventually, readEvents, serveDesk } from "../support/served-desk.js";

const ASYNC = { prefer: "respond-async" };
const CHAT = "POST /v1/workflows/chat/triggers/manual";

const times = <Result>(length: number, make: (index: number) => Promise<Result>) =>
  Promise.all(Array.from({ length }, (_, index) => make(index)));
const count = (answers: { status: number }[], wanted: number) =>
  answers.filter(({ status }) => status === wanted).length;

test("one sender's hanging work takes only its share of the slots and of the queue", async () => {
  const { ask, chat, held, release, reaches } = await serveDesk({ concurrency: 20, maxQueue: 50 });
  await times(16, (index) => chat(`a${index}`, "hang", ASYNC));
  await eventually(() => expect(held).toHaveLength(16));
  const statuses = [];
  for (let index = 0; index < 50; index++) statuses.push(await chat(`q${index}`, "hang", ASYNC));
  expect([count(statuses, 202), count(statuses, 429)]).toEqual([40, 10]);
  expect(statuses.at(-1).body.error).toMatchObject({
    code: "queue-full",
    message: expect.stringContaining("your share"),
  });

  expect((await ask("rival", CHAT, { sessionId: "b", message: "Hi" }, ASYNC)).status).toBe(202);
  await reaches("b", "completed");
  expect((await ask("rival", CHAT, { message: "Hi" })).status).toBe(200);
  expect(held).toHaveLength(16);
  await eventually(async () => {
    release();
    expect((await ask("app", "GET /v1/sessions?status=completed&limit=200")).body.sessions).toHaveLength(56);
  });
});

test("waiting requests count against the share, and one session's line is bounded however it is named", async () => {
  const thread = { states: { talk: { triggers: { manual: { session: "thread" } } } } };
  const rootDir = deskFolder({ "workflows/thread/workflow.yaml": JSON.stringify(thread) });
  const { ask, chat, held, release } = await serveDesk({ rootDir, maxQueue: 20, maxSessionQueue: 3 });
  const toThread = (message: string) =>
    ask("app", "POST /v1/workflows/thread/triggers/manual", { message, variables: { thread: "t" } }, ASYNC);
  await toThread("hang");
  await eventually(() => expect(held).toHaveLength(1));
  for (const status of [202, 202, 202, 429]) expect((await toThread("more")).status).toBe(status);
  expect((await ask("root", "POST /v1/sessions/t/messages", { message: "more" })).text).toContain("This session has 3");

  const waiting = times(20, (index) => chat(`w${index}`, "hang"));
  await eventually(() => expect(held).toHaveLength(14));
  expect((await ask("rival", CHAT, { message: "Hi" })).status).toBe(200);
  release();
  expect(count(await waiting, 429)).toBe(7);
});

test("past its rate a sender alone gets 429, and is told when to come back", async () => {
  const { ask, chat, refund } = await serveDesk({ maxRate: 3 });
  await refund("r");
  expect(count(await times(4, (index) => chat(`s${index}`, "Hi")), 200)).toBe(2);
  const { body, headers } = await chat("late", "Hi", ASYNC);
  expect(body.error.code).toBe("rate-limited");
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(5);
  expect((await ask("rival", CHAT, { message: "Hi" })).status).toBe(200);
  expect((await ask("app", "GET /v1/sessions/r")).status).toBe(200);
});

test("model calls are bounded, waiting requests included, and a decision goes first", async () => {
  const { ask, chat, refund, held, release, server } = await serveDesk({ maxModelCalls: 2 });
  await refund("r");
  const started: string[] = [];
  server.runtime.subscribe(({ type, sessionId }) => type === "model-start" && started.push(sessionId));
  const waiting = times(8, (index) => chat(`s${index}`, "hang"));
  await eventually(() => expect(started).toHaveLength(8));
  const decided = ask("dana", "POST /v1/sessions/r/decision", { to: "declined" });
  await eventually(() => expect(started).toContain("r"));
  expect((await ask("app", "POST /v1/sessions/s7/cancel")).status).toBe(200);
  expect(held).toHaveLength(2);

  held.pop()();
  expect((await decided).body.kind).toBe("completed");
  await eventually(async () => {
    expect(release().length).toBeLessThanOrEqual(2);
    expect(await server.runtime.sessions.list({ statuses: ["running"] })).toEqual([]);
  });
  expect((await waiting).filter(({ body }) => body.kind === "completed")).toHaveLength(7);
});

test("the wait for a place is not part of a call's time limit, and endpoints do not share places", async () => {
  const entry = (model: string) =>
    JSON.stringify({ states: { a: { triggers: { manual: null }, model, budget: { timeoutMs: 400 } } } });
  const rootDir = deskFolder({
    "workflows/near/workflow.yaml": entry("near"),
    "workflows/far/workflow.yaml": entry("far"),
  });
  const ended: string[] = [];
  const modelFactory = (_role, _env, id) => ({
    id,
    endpoint: id,
    answer: () => new Promise((resolve) => setTimeout(() => resolve({ text: String(ended.push(id)), calls: [] }), 50)),
  });
  const runtime = await createRuntime({ workspace: { rootDir }, env: {}, modelFactory, maxModelCalls: 1 });
  onTestFinished(() => runtime.close());
  const [near, far] = [await runtime.workflow("near"), await runtime.workflow("far")];
  const outcomes = await times(15, (index) => (index < 14 ? near : far).send(undefined, { message: "Hi" }));
  expect(outcomes.filter(({ kind }) => kind === "completed")).toHaveLength(15);
  expect(ended.indexOf("far")).toBeLessThan(3);
});

test("a reader that stalls is dropped, and resumes from its last id with nothing missed", async () => {
  const { chat, open } = await serveDesk();
  for (const mark of "abc") await chat("s", mark.repeat(100_000));
  vi.useFakeTimers({ toFake: ["setInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const stalled = await open("app", "GET /v1/sessions/s/events");
  let text = "";
  const reader = stalled.body.pipeThrough(new TextDecoderStream()).getReader();
  while (!text.includes("aaa")) text += (await reader.read()).value;
  for (let beat = 0; beat < 3; beat++) {
    await new Promise((resolve) => setTimeout(resolve, 100));
    vi.advanceTimersByTime(15_000);
  }
  for (let next = await reader.read(); !next.done; next = await reader.read()) text += next.value;
  const before = await readEvents(new Response(text));
  const rest = await readEvents(
    await open("app", "GET /v1/sessions/s/events?follow=false", undefined, { "last-event-id": before.at(-1).id }),
  );
  const all = await readEvents(await open("app", "GET /v1/sessions/s/events?follow=false"));
  expect(rest.length).toBeGreaterThan(0);
  expect([...before, ...rest]).toEqual(all);
});

test("readers who join at any point see the timeline's events, and never those of a deleted session", async () => {
  const { refund, ask, chat, server } = await serveDesk();
  const { sessions } = server.runtime;
  const collect = async (sessionId: string, options, seen = []) => {
    for await (const event of sessions.events(sessionId, options)) if (!event.live) seen.push(event);
    return seen;
  };
  const stop = new AbortController();
  await refund("s");
  const readers = [0, 5, 1_000].map((after) => ({ after, seen: [] }));
  const following = readers.map(({ after, seen }) => collect("s", { after, follow: true, signal: stop.signal }, seen));
  await ask("app", "POST /v1/sessions/s/messages", { message: "Any news?" });
  await ask("dana", "POST /v1/sessions/s/decision", { to: "paid" });
  const events = (await sessions.timeline("s")).flatMap((step) => step.events);
  expect(await collect("s", { after: 3 })).toMatchObject(events.slice(3));
  for (const { after, seen } of readers) await eventually(() => expect(seen).toMatchObject(events.slice(after)));

  await sessions.delete("s");
  await chat("s", "Hi");
  expect((await collect("s", {}))[0]).toMatchObject({ seq: 1, workflow: "chat" });
  stop.abort();
  await Promise.all(following);
});

test("an edit reads again only the workflow that changed, and those that call it", async () => {
  const { server, rootDir, ask } = await serveDesk();
  const machines = () =>
    times(3, async (index) => (await server.runtime.workflow(["chat", "parent", "refund"][index])).machine);
  const before = await machines();
  const file = join(rootDir, "workflows/refund/workflow.yaml");
  writeFileSync(file, readFileSync(file, "utf8").replace("title: Refunds", "title: Returns"));
  await eventually(async () => expect((await ask("root", "GET /v1/workflows/refund")).body.title).toBe("Returns"));
  expect((await machines()).map((machine, index) => machine === before[index])).toEqual([true, false, false]);
  const parent = await server.runtime.workflow("parent");
  expect(parent.definition.children.get("refund").machine.title).toBe("Returns");
});

test.each([
  ["waiting", {}],
  ["queued", ASYNC],
  ["chat", undefined],
])("a %s message reads nothing of the turns before it", async (_, headers) => {
  const sessionStore = openSqliteStore({ memory: true });
  const { ask, chat, server } = await serveDesk({ workspace: { rootDir: deskFolder(), sessionStore } });
  const turn = async (number: number) => {
    const ended = new Promise((resolve) =>
      server.runtime.subscribe(({ type }) => type === "turn-end" && resolve(type)),
    );
    const text = `Number ${number}`;
    const message = { role: "user", parts: [{ type: "text", text }] };
    await (headers ? chat("s", text, headers) : ask("app", "POST /v1/chat/chat", { id: "s", message }));
    await ended;
  };
  for (let number = 0; number < 40; number++) await turn(number);
  const read = vi.spyOn(sessionStore, "read");
  await turn(40);
  expect(read.mock.settledResults.flatMap(({ value }) => value).length).toBeLessThan(30);
});
