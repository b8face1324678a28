import { describe, expect, test } from "vitest";
import { removeExpiredUserTokens } from "../../src/server/user-tokens.js";
import { deskFolder, ORDER, serveDesk } from "../support/served-desk.js";

const CHAT = "POST /v1/workflows/chat/triggers/manual";
const MEMBER = "POST /v1/workflows/chat/triggers/member";

const gate = (approvers: string, more = "") => `states:
  sign:
    type: human
    instructions: Do you accept?
    triggers: { manual: }
    ${approvers && `approvers: [${approvers}]`}
    ${more}
    transitions: [{ to: signed, type: approve }, { to: refused, type: reject }]
  signed: { instructions: Thank them. }
  refused: { instructions: Say goodbye. }`;

const GATES = {
  "workflows/terms/workflow.yaml": gate("$user"),
  "workflows/open/workflow.yaml": gate(""),
  "workflows/money/workflow.yaml": gate("finance, audit", "timeout: { after: 1h, to: refused }"),
  "workflows/outer/workflow.yaml":
    "states: { outer: { type: agent, instructions: Ask., triggers: { manual: }, tools: { allow: [archmax_workflow_terms] } } }",
};

describe("a user token", () => {
  test("fixes the workflow, the trigger and the variables", async () => {
    const { ask, server, userToken } = await serveDesk();
    const ann = await userToken("ann", { trigger: "member", variables: { member_id: "M-1" } });
    expect((await ask(ann, "GET /v1/me")).body).toEqual({ name: "ann", role: "user", workflow: "chat" });
    expect((await ask(ann, MEMBER, { sessionId: "s", message: "hi" })).body).toEqual({
      sessionId: "s",
      workflow: "chat",
      kind: "completed",
      reply: "Heard: hi",
      exit: { success: true },
    });
    expect((await ask(ann, "POST /v1/sessions/s/messages", { message: "again" })).body.reply).toBe("Heard: again");

    const before = await server.runtime.sessions.list();
    expect(before).toMatchObject([{ principal: "user@app:ann", variables: { member_id: { value: "M-1" } } }]);
    const file = { name: "a.txt", content: "x" };
    for (const [route, body] of [
      [MEMBER, { sessionId: "s", variables: { member_id: "M-2" } }],
      [MEMBER, { message: "hi", variables: { is_staff: true } }],
      [MEMBER, { message: "hi", files: { member_id: file } }],
      ["POST /v1/sessions/s/messages", { message: "hi", files: { is_staff: file } }],
      [CHAT, { message: "hi" }],
      ["POST /v1/workflows/refund/triggers/manual", ORDER],
    ] as const) {
      expect([body, (await ask(ann, route, body)).status]).toEqual([body, 403]);
    }
    expect(await server.runtime.sessions.list()).toEqual(before);
  });

  test("may fill a file that its trigger asks for", async () => {
    const { ask, userToken } = await serveDesk();
    const ann = await userToken("ann", { trigger: "upload" });
    const body = { message: "hi", files: { document: { name: "a.txt", content: "x" } } };
    expect((await ask(ann, "POST /v1/workflows/chat/triggers/upload", body)).body.kind).toBe("completed");
  });

  test("owns no session of another user, of another caller's user, or of a caller of its name", async () => {
    const { ask, chat, userToken } = await serveDesk();
    await ask(await userToken("ann"), CHAT, { sessionId: "anns", message: "hi" });
    await chat("apps", "hi");
    const ids = async (token) =>
      (await ask(token, "GET /v1/sessions?principal=app")).body.sessions.map(({ sessionId }) => sessionId);
    expect(await ids(await userToken("ann"))).toEqual(["anns"]);
    for (const other of [await userToken("bob"), await userToken("app"), await userToken("ann", {}, "rival")]) {
      expect(await ids(other)).toEqual([]);
      for (const id of ["anns", "apps"]) {
        expect((await ask(other, `GET /v1/sessions/${id}`)).status).toBe(404);
        expect((await ask(other, CHAT, { sessionId: id, message: "hi" })).status).toBe(403);
      }
    }
  });

  test("is refused once it has expired or its issuer is revoked, and by another server", async () => {
    let now = Date.now();
    const { ask, server, userToken } = await serveDesk({ clock: () => now });
    const [hour, minute, week] = [
      await userToken("a"),
      await userToken("b", { ttl: 60 }),
      await userToken("c", { ttl: "7d" }),
    ];
    const refusal = async (token, desk = { ask }) => (await desk.ask(token, "GET /v1/me")).body.error?.message;
    now += 60_000;
    expect([await refusal(minute), await refusal(hour)]).toEqual([expect.stringContaining("has expired"), undefined]);
    now += 3_540_000;
    expect(await refusal(hour)).toContain("has expired");
    await removeExpiredUserTokens(server.runtime);
    const kept = await server.runtime.store.values.entries("user-tokens");
    expect([kept.length, kept.join().includes(week.slice(-64)), await refusal(week)]).toEqual([1, false, undefined]);
    expect(await refusal(week, await serveDesk())).toContain("not one of this server's");
    await server.tokens.revoke("app");
    await server.tokens.create("app", "caller");
    expect(await refusal(week)).toContain("revoked");
  });

  test("goes when a value that it fixes is erased", async () => {
    const { ask, server, userToken } = await serveDesk();
    const [ann, bo] = await Promise.all(
      ["ann", "bo"].map((name) => userToken(name, { variables: { customer: name } })),
    );
    const statuses = () => Promise.all([ann, bo].map(async (token) => (await ask(token, "GET /v1/me")).status));
    await server.runtime.sessions.erase({ variable: "customer", value: "ann" });
    expect(await statuses()).toEqual([200, 200]);
    await server.runtime.sessions.erase({ variable: "customer", value: "ann", confirm: true });
    expect(await statuses()).toEqual([401, 200]);
  });

  test.each([
    [{ workflow: "nothing" }, 404, "no workflow"],
    [{ trigger: "nothing" }, 404, "nothing"],
    [{ trigger: "member" }, 422, "member_id"],
    [{ name: "" }, 422, "name"],
    [{ ttl: "soon" }, 422, "30m"],
    [{ ttl: "31d" }, 422, "30 days"],
    [{ role: "admin" }, 422, "role"],
  ])("is not made from %j", async (fields, status, words) => {
    const answer = await (await serveDesk()).ask("app", "POST /v1/user-tokens", {
      workflow: "chat",
      name: "ann",
      ...fields,
    });
    expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(words)]);
  });
});

describe("a user's limits", () => {
  test("refuse a flood, and hold back nobody else", async () => {
    const { ask, chat, server, userToken } = await serveDesk({ users: { messagesPerMinute: 3, readsPerMinute: 2 } });
    const [ann, annAgain, bob] = [await userToken("ann"), await userToken("ann"), await userToken("bob")];
    const flood = await Promise.all(
      Array.from({ length: 8 }, (_, n) => ask(n % 2 ? ann : annAgain, CHAT, { message: "hi" })),
    );
    expect(flood.map(({ status }) => status).sort()).toEqual([200, 200, 200, 429, 429, 429, 429, 429]);
    const refused = flood.find(({ status }) => status === 429);
    expect([refused.body.error.code, refused.headers.get("retry-after")]).toEqual(["rate-limited", "20"]);
    expect(await server.runtime.sessions.list()).toHaveLength(3);
    expect([(await ask(bob, CHAT, { message: "hi" })).status, (await chat("s", "hi")).status]).toEqual([200, 200]);
    const reads = await Promise.all([1, 2, 3].map(() => ask(ann, "GET /v1/sessions")));
    expect(reads.map(({ status }) => status)).toEqual([200, 200, 429]);
  });

  test("count the streams that are open", async () => {
    const { ask, open, userToken } = await serveDesk({ users: { maxStreams: 1 } });
    const ann = await userToken("ann");
    await ask(ann, CHAT, { sessionId: "s", message: "hi" });
    const first = await open(ann, "GET /v1/sessions/s/events");
    expect((await ask(ann, "GET /v1/sessions/s/events?follow=false")).status).toBe(429);
    await first.body.cancel();
    await expect.poll(async () => (await ask(ann, "GET /v1/sessions/s/events?follow=false")).status).toBe(200);
  });

  test.each([
    [{ message: "x".repeat(11) }, 413, "10 characters"],
    [{ attachments: [{ name: "big.txt", content: "x".repeat(6) }] }, 413, "'big.txt'"],
    [{ attachments: [1, 2].map((n) => ({ name: `${n}.txt`, content: "x" })) }, 413, "at most 1 files"],
    [{ attachments: [{ name: "a.png", content: "text" }] }, 422, "a.png"],
    [{ message: "hi", sessionId: "a~1" }, 422, "'~'"],
  ])("refuse %j in clear words", async (body, status, words) => {
    const users = { maxMessageChars: 10, maxAttachments: 1, maxAttachmentBytes: 5 };
    const { ask, server, userToken } = await serveDesk({ users });
    const answer = await ask(await userToken("ann"), CHAT, body);
    expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(words)]);
    expect(await server.runtime.sessions.list()).toEqual([]);
  });
});

describe("a page of another site", () => {
  const SHOP = "https://shop.example.com";
  const allowed = ({ headers }) => headers.get("access-control-allow-origin");

  test("may call a user's routes if its origin is listed, and reads their refusals", async () => {
    const { ask, userToken } = await serveDesk({ users: { origins: ["HTTPS://Shop.example.com/"] } });
    const preflight = (path, origin) =>
      ask(undefined, `OPTIONS ${path}`, undefined, {
        origin,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
      });
    const asked = await preflight("/v1/chat/chat", SHOP);
    expect([asked.status, allowed(asked), asked.headers.get("access-control-allow-headers")]).toEqual([
      204,
      SHOP,
      "authorization",
    ]);
    expect(allowed(await preflight("/v1/chat/chat", "https://other.example.com"))).toBeNull();
    for (const path of ["/v1/user-tokens", "/v1/sessions/s/fork", "/mcp"])
      expect(allowed(await preflight(path, SHOP))).toBeNull();
    expect(allowed(await ask(await userToken("ann"), CHAT, { message: "hi" }, { origin: SHOP }))).toBe(SHOP);
    const expired = await ask("amx_user_0", CHAT, {}, { origin: SHOP });
    expect([expired.status, allowed(expired)]).toEqual([401, SHOP]);
  });

  test("may use a user's cookie, and never one of staff", async () => {
    const logins = {
      ann: { role: "user", name: "ann", workflow: "chat", trigger: "member", variables: { member_id: "M-1" } },
      root: { role: "admin", name: "root" },
    };
    const { ask } = await serveDesk({
      users: { origins: [SHOP] },
      authenticate: ({ headers }) => logins[headers.get("cookie")],
    });
    const from = (origin, cookie) => ({ origin, cookie, "sec-fetch-site": "cross-site" });
    expect((await ask(undefined, MEMBER, { message: "hi" }, from(SHOP, "ann"))).body.reply).toBe("Heard: hi");
    expect((await ask(undefined, MEMBER, { message: "hi" }, from("https://other.example.com", "ann"))).status).toBe(
      403,
    );
    expect((await ask(undefined, "GET /v1/sessions", undefined, from(SHOP, "root"))).status).toBe(403);
  });

  test.each(["*", "shop.example.com", "https://shop.example.com/chat"])("cannot be listed as %s", async (origin) => {
    await expect(serveDesk({ users: { origins: [origin] } })).rejects.toThrow("give each site in full");
  });
});

describe("who decides", () => {
  const start = (ask, who, slug, sessionId = "s") =>
    ask(who, `POST /v1/workflows/${slug}/triggers/manual`, { sessionId, message: "hi" });
  const sign = async (ask, who, id = "s") =>
    (await ask(who, `POST /v1/sessions/${id}/decision`, { to: "signed", seq: 1 })).status;

  test("$user is the session's sender, and nobody else", async () => {
    const { ask, userToken } = await serveDesk({ rootDir: deskFolder(GATES) });
    const [ann, bob] = [await userToken("dana", { workflow: "terms" }), await userToken("bob", { workflow: "terms" })];
    expect((await start(ask, ann, "terms")).body.pending).toMatchObject({ seq: 1, instructions: "Do you accept?" });
    const refusals = [await sign(ask, bob), await sign(ask, "dana"), await sign(ask, "root"), await sign(ask, "app")];
    expect(refusals).toEqual([404, 403, 403, 403]);
    expect((await ask(ann, "GET /v1/sessions/s")).body.may.decide).toBe(true);
    expect([await sign(ask, ann), await sign(ask, ann)]).toEqual([200, 409]);

    await start(ask, "app", "terms", "relayed");
    expect([await sign(ask, "rival", "relayed"), await sign(ask, "app", "relayed")]).toEqual([403, 200]);
  });

  test("$user in a child is the sender of the session at the top", async () => {
    const answer = async ({ asker, messages }) =>
      asker.state === "outer" && !messages.some(({ role }) => role === "tool")
        ? { text: "", calls: [{ name: "archmax_workflow_terms", args: {} }] }
        : { text: "Done.", calls: [] };
    const { ask, userToken } = await serveDesk({ rootDir: deskFolder(GATES), model: { id: "outer", answer } });
    const ann = await userToken("ann", { workflow: "outer" });
    await start(ask, ann, "outer");
    expect([await sign(ask, "root", "s~1"), await sign(ask, ann)]).toEqual([403, 200]);
  });

  test("a state that names no approvers is for staff, and not for its sender", async () => {
    const { ask, userToken } = await serveDesk({ rootDir: deskFolder(GATES) });
    const ann = await userToken("ann", { workflow: "open" });
    expect((await start(ask, ann, "open")).body.pending).toEqual({ channel: "decision", parkedAt: expect.any(String) });
    await start(ask, "app", "open", "apps");
    expect([
      await sign(ask, ann),
      await sign(ask, "app", "apps"),
      await sign(ask, "vera"),
      await sign(ask, "eve"),
    ]).toEqual([403, 403, 403, 200]);
  });

  test("a group's members decide, and each can find how it ended", async () => {
    let now = Date.now();
    const authenticate = () => ({ name: "kim", role: "approver", groups: ["audit"] });
    const { ask, server, reaches } = await serveDesk({ rootDir: deskFolder(GATES), clock: () => now, authenticate });
    const lee = await server.tokens.create("lee", "approver", { groups: ["finance", "audit"] });
    for (const id of ["decided", "expired"]) await start(ask, "app", "money", id);
    const listed = async (who, name) =>
      (await ask(who, `GET /v1/${name}`)).body[name].map(({ sessionId, state }) => `${sessionId} ${state}`).sort();
    for (const who of [lee, undefined, "vera"])
      expect(await listed(who, "decisions")).toEqual(["decided sign", "expired sign"]);
    expect([await sign(ask, "dana", "decided"), await sign(ask, undefined, "decided")]).toEqual([403, 200]);
    now += 3_600_000;
    await reaches("expired", "completed");

    expect([await listed(lee, "decisions"), await listed("dana", "sessions")]).toEqual([[], []]);
    expect(await listed(lee, "sessions")).toEqual(["decided signed", "expired refused"]);
    expect((await ask(lee, "GET /v1/sessions/decided")).body.trail.at(-1)).toMatchObject({ by: "kim", to: "signed" });
    expect((await ask(lee, "GET /v1/sessions/expired/steps")).text).toContain("Do you accept?");
  });
});
