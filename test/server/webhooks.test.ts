import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { deskFolder, serveDesk } from "../support/served-desk.js";

const KEY = Buffer.from("a key of thirty-two bytes, or so");
const HOOKS = `
states:
  talk:
    instructions: Talk.
    triggers:
      ticket: { connection: desk, session: data.id, message: data.text, requires: [type] }
      push: { connection: hub }
      orphan: { connection: missing }
`;

function serveHooks(connections = {}) {
  return serveDesk({
    rootDir: deskFolder({ "workflows/inbox/workflow.yaml": HOOKS, ".env": "HUB_SECRET=hush" }),
    connections: {
      desk: { type: "standard-webhooks", secret: `whsec_${KEY.toString("base64")}` },
      hub: { type: "github", secretEnv: "HUB_SECRET" },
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
  [{ type: "stripe", secret: "x" }, "Its type must be"],
])("the connection %j stops the start", async (hub, remedy) => {
  await expect(serveHooks({ hub })).rejects.toThrow(remedy);
});
