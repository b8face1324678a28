import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { deskFolder, serveDesk } from "../support/served-desk.js";

const KEY = Buffer.from("a key of thirty-two bytes, or so");
const SLACK_SECRET = "a signing secret";
const HOOKS = `
states:
  talk:
    instructions: Talk.
    triggers:
      ticket: { connection: desk, session: data.id, message: data.text, requires: [type] }
      push: { connection: hub }
      paid: { connection: till, session: data.object.id }
      said: { connection: chat, session: event.channel, message: event.text }
      command: { connection: chat, session: channel_id, message: text }
      own: { connection: own }
      order: { connection: hub, session: order_id, requires: [{ name: order_id, type: integer, minimum: 1 }] }
      orphan: { connection: missing }
`;

function serveHooks(connections = {}) {
  return serveDesk({
    rootDir: deskFolder({ "workflows/inbox/workflow.yaml": HOOKS, ".env": "HUB_SECRET=hush" }),
    connections: {
      desk: { type: "standard-webhooks", secret: `whsec_${KEY.toString("base64")}` },
      hub: { type: "github", secretEnv: "HUB_SECRET" },
      till: { type: "stripe", secret: "whsec_till" },
      chat: { type: "slack", secret: SLACK_SECRET },
      own: { verify: () => false },
      ...connections,
    },
  });
}

function standard(id: string, body: string, ageSeconds = 0) {
  const timestamp = String(Math.floor(Date.now() / 1000) - ageSeconds);
  const signature = createHmac("sha256", KEY).update(`${id}.${timestamp}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
}

const github = (body: string, secret = "hush") => ({
  "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
  "x-github-event": "push",
});

const TICKET = '{ "type": "opened", "approved": true, "data": { "id": 41, "text": "héllo" } }';

test("a signed payload becomes variables, a session and a message, once", async () => {
  const { ask, reaches } = await serveHooks();
  const post = () => ask(undefined, "POST /hooks/inbox/ticket", TICKET, standard("m1", TICKET));
  expect(await post()).toMatchObject({ status: 202, body: { sessionId: "41" } });
  const { variables, principal } = await reaches("41", "completed");
  expect(Object.keys(variables).sort()).toEqual(["data", "payload", "trigger", "type"]);
  expect([variables.payload.value, principal]).toEqual([JSON.parse(TICKET), "webhook:desk"]);

  expect((await post()).body).toEqual({ sessionId: "41", status: "accepted" });
  expect((await reaches("41", "completed")).messages.map(({ text }) => text)).toEqual(["héllo", "Heard: héllo"]);
});

test("a GitHub-style signature covers a body that is not JSON too", async () => {
  const { ask, reaches } = await serveHooks();
  const { body } = await ask(undefined, "POST /hooks/inbox/push", "plain text", github("plain text"));
  const { variables } = await reaches(body.sessionId, "completed");
  expect(variables).toMatchObject({ payload: { value: "plain text" }, github_event: { value: "push" } });
});

test("nothing that fails to verify is stored", async () => {
  const { ask, server, reports } = await serveHooks();
  const status = async (trigger, body, headers, who = undefined) =>
    (await ask(who, `POST /hooks/inbox/${trigger}`, body, headers)).status;

  expect(await status("ticket", TICKET, {})).toBe(401);
  expect(await status("ticket", TICKET, {}, "root")).toBe(401);
  expect(await status("ticket", TICKET.replace("41", "42"), standard("m1", TICKET))).toBe(401);
  expect(await status("ticket", TICKET, standard("m1", TICKET, 3_600))).toBe(401);
  expect(await status("ticket", TICKET, github(TICKET))).toBe(401);
  expect(await status("push", TICKET, github(TICKET, "guess"))).toBe(401);
  expect(await status("push", "", github(""))).toBe(401);
  expect(await status("ticket", "{}", standard("m2", "{}"))).toBe(422);
  expect(await status("orphan", TICKET, github(TICKET))).toBe(503);
  expect(reports).toEqual([expect.stringContaining("/hooks/inbox/orphan is closed")]);
  expect([await server.runtime.sessions.list(), await server.runtime.store.queueLength()]).toEqual([[], 0]);
});

test.each([
  [{ type: "github", secret: undefined }, "Give it a secret"],
  [{ type: "github", secretEnv: "UNSET" }, "Set UNSET"],
  [{ type: "standard-webhooks", secret: "not base64!" }, "must be base64"],
  [{ type: "paypal", secret: "x" }, "Its type must be"],
  [{ verify: true }, "must be a function"],
  [{ type: "github", secret: "x", verify: () => true }, "not both"],
])("the connection %j stops the start", async (hub, remedy) => {
  await expect(serveHooks({ hub })).rejects.toThrow(remedy);
});

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const secondsAgo = (age: number) => String(Math.floor(Date.now() / 1000) - age);
const hex = (secret: string, text: string) => createHmac("sha256", secret).update(text).digest("hex");

test("ids that differ only past 2^53 keep their digits, and their own sessions", async () => {
  const { ask, reaches } = await serveHooks();
  for (const id of ["1311768467463790321", "1311768467463790399"]) {
    const body = `{"order_id":${id}}`;
    expect((await ask(undefined, "POST /hooks/inbox/order", body, github(body))).body.sessionId).toBe(id);
    expect((await reaches(id, "completed")).variables.payload.value).toEqual({ order_id: id });
  }
});

test("GitHub's form is read as its JSON would be, and its ping starts nothing", async () => {
  const { ask, reaches, server } = await serveHooks();
  const ping = (secret?: string) =>
    ask(undefined, "POST /hooks/inbox/push", "{}", { ...github("{}", secret), "x-github-event": "ping" });
  expect([(await ping()).status, (await ping("guess")).status]).toEqual([200, 401]);
  expect([await server.runtime.sessions.list(), await server.runtime.store.queueLength()]).toEqual([[], 0]);

  const payload = { order_id: 7, title: "a+b & é=%" };
  const form = String(new URLSearchParams({ payload: JSON.stringify(payload) }));
  expect((await ask(undefined, "POST /hooks/inbox/order", form, { ...github(form), ...FORM })).status).toBe(202);
  expect((await reaches("7", "completed")).variables.payload.value).toEqual(payload);
});

test("Svix's header names are read", async () => {
  const { ask } = await serveHooks();
  const svix = (body: string) =>
    Object.fromEntries(
      Object.entries(standard("m1", body)).map(([name, value]) => [name.replace("webhook", "svix"), value]),
    );
  expect((await ask(undefined, "POST /hooks/inbox/ticket", TICKET, svix(TICKET))).status).toBe(202);
  expect((await ask(undefined, "POST /hooks/inbox/ticket", TICKET, svix("{}"))).status).toBe(401);
});

test("a Stripe event needs one fresh v1 signature, and runs once however its retries differ", async () => {
  const { ask, reaches } = await serveHooks();
  async function post(header: (time: string, signature: string) => string, { age = 0, pending = 1 } = {}) {
    const body = JSON.stringify({ id: "evt_1", pending_webhooks: pending, data: { object: { id: "pi_1" } } });
    const time = secondsAgo(age);
    const headers = { "stripe-signature": header(time, hex("whsec_till", `${time}.${body}`)) };
    return (await ask(undefined, "POST /hooks/inbox/paid", body, headers)).status;
  }
  const plain = (time: string, signature: string) => `t=${time},v1=${signature}`;
  const refused = [
    await post(() => ""),
    await post((time, signature) => `t=${time},v0=${signature}`),
    await post((time, signature) => `t=${Number(time) + 1},v1=${signature}`),
    await post(plain, { age: 400 }),
    await post(plain, { age: -400 }),
  ];
  expect(refused).toEqual([401, 401, 401, 401, 401]);
  expect(await post((time, signature) => `t=${time},v1=${"0".repeat(64)},v1=${signature}`)).toBe(202);
  await reaches("pi_1", "completed");
  expect(await post(plain, { pending: 2 })).toBe(202);
  expect((await reaches("pi_1", "completed")).trail).toHaveLength(1);
});

test("Slack gets its challenge back, and its events and commands run once", async () => {
  const { ask, reaches, server } = await serveHooks();
  function post(trigger: string, body: string, { age = 0, secret = SLACK_SECRET, headers = {} } = {}) {
    const time = secondsAgo(age);
    const signed = {
      "x-slack-request-timestamp": time,
      "x-slack-signature": `v0=${hex(secret, `v0:${time}:${body}`)}`,
    };
    return ask(undefined, `POST /hooks/inbox/${trigger}`, body, { ...signed, ...headers });
  }
  const handshake = '{"type":"url_verification","challenge":"c-1"}';
  expect(await post("said", handshake)).toMatchObject({ status: 200, body: { challenge: "c-1" } });
  expect((await post("said", handshake, { secret: "guess" })).status).toBe(401);
  expect((await post("said", handshake, { age: 400 })).status).toBe(401);
  expect((await post("command", "ssl_check=1&token=t", { headers: FORM })).status).toBe(200);
  expect([await server.runtime.sessions.list(), await server.runtime.store.queueLength()]).toEqual([[], 0]);

  const event = '{"type":"event_callback","event_id":"Ev1","event":{"channel":"C1","text":"Hello."}}';
  for (const body of [event, `${event} `]) {
    expect((await post("said", body)).status).toBe(202);
    expect((await reaches("C1", "completed")).trail).toHaveLength(1);
  }
  expect((await post("command", "command=%2Fask&channel_id=C2&text=Any+news%3F", { headers: FORM })).status).toBe(200);
  expect((await reaches("C2", "completed")).messages[0].text).toBe("Any news?");
});

test("a verify function must say yes plainly", async () => {
  const verdicts = {
    true: () => true,
    id: async () => ({ deliveryId: "d-1" }),
    false: async () => false,
    nothing: () => undefined,
    object: () => ({ valid: false }),
    error: () => Promise.reject(new Error("expected the signature abc")),
  };
  const verify = ({ body, headers }) => body.toString() !== "forged" && verdicts[headers.get("x-verdict")]();
  const { ask } = await serveHooks({ own: { verify } });
  const post = (verdict: string, body = "a") => ask(undefined, "POST /hooks/inbox/own", body, { "x-verdict": verdict });
  const answers = await Promise.all(Object.keys(verdicts).map((verdict) => post(verdict)));
  expect(answers.map(({ status }) => status)).toEqual([202, 202, 401, 401, 401, 401]);
  expect(JSON.stringify(answers.at(-1).body)).not.toContain("abc");
  expect((await post("true", "forged")).status).toBe(401);

  const [byBody, byId] = answers.map(({ body }) => body.sessionId);
  const again = await Promise.all([post("true"), post("true", "b"), post("id", "b")]);
  expect(again.map(({ body }) => [byBody, byId].indexOf(body.sessionId))).toEqual([0, -1, 1]);
});

test("a body that is not UTF-8 is read in the charset that it names, or refused", async () => {
  const { server, reaches } = await serveHooks({ own: { verify: () => true } });
  const post = (type: string) =>
    server.fetch(
      new Request("http://localhost/hooks/inbox/own", {
        method: "POST",
        body: Buffer.from("Köln", "latin1"),
        headers: { "content-type": type },
      }),
    );
  expect((await post("text/plain")).status).toBe(400);
  const { sessionId } = await (await post("text/plain; charset=ISO-8859-1")).json();
  expect((await reaches(sessionId, "completed")).variables.payload.value).toBe("Köln");
});
