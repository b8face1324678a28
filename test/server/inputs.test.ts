// Whose session an input may land in, and who sees a decision after an edit.
import { createHmac } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deskFolder, eventually, serveDesk } from "../support/served-desk.js";

const inbox = (triggers: string) =>
  deskFolder({
    "workflows/inbox/workflow.yaml": `states:\n  talk:\n    instructions: Talk.\n    triggers:\n      manual:\n${triggers}`,
  });

test("a webhook lands in a caller's session only if its trigger joins that caller", async () => {
  const { ask, reaches } = await serveDesk({
    rootDir: inbox("      ticket: { connection: hub, session: id, joins: [app] }"),
    connections: { hub: { type: "github", secret: "hush" } },
  });
  async function hookAfter(caller: string, id: string) {
    await ask(caller, "POST /v1/workflows/inbox/triggers/manual", { sessionId: id, message: "Mine." });
    const body = JSON.stringify({ id, passport: "SECRET" });
    const signature = `sha256=${createHmac("sha256", "hush").update(body).digest("hex")}`;
    return ask(undefined, "POST /hooks/inbox/ticket", body, {
      "x-hub-signature-256": signature,
      "x-github-event": "push",
    });
  }
  const refused = await hookAfter("rival", "1001");
  expect([refused.status, refused.text]).toEqual([403, expect.stringContaining("joins")]);
  expect((await ask("rival", "GET /v1/sessions/1001")).text).not.toContain("SECRET");
  expect((await hookAfter("app", "1002")).status).toBe(202);
  await eventually(async () =>
    expect((await reaches("1002", "completed")).variables.payload.value).toMatchObject({ passport: "SECRET" }),
  );
});

test("a caller can neither take a tick's id nor suppress the tick", async () => {
  let now = Date.parse("2030-01-01T08:59:00Z");
  const time = "2030-01-01T09:00:00.000Z";
  const { ask, reaches } = await serveDesk({
    rootDir: inbox(
      '      plain: { schedule: "0 9 * * *" }\n      dated: { schedule: "0 9 * * *", session: scheduled_at }',
    ),
    clock: () => now,
  });
  const fire = (sessionId: string) =>
    ask("rival", "POST /v1/workflows/inbox/triggers/manual", { sessionId, message: "Mine." });
  expect((await fire(`schedule:inbox/plain/${time}`)).status).toBe(403);
  expect((await fire(time)).status).toBe(200);
  now += 90_000;
  for (const id of ["plain", "dated"]) {
    expect((await reaches(`schedule:inbox/${id}/${time}`, "completed")).principal).toBe(`schedule:${id}`);
  }
  expect((await reaches(time, "completed")).variables.scheduled_at).toBeUndefined();
});

test("an edit of the approvers moves what waits from one inbox to the other", async () => {
  const { ask, refund, rootDir, payments } = await serveDesk();
  await refund("r");
  const file = join(rootDir, "workflows/refund/workflow.yaml");
  writeFileSync(file, readFileSync(file, "utf8").replace("[dana, root]", "[eve]"));
  await eventually(async () => expect((await ask("eve", "GET /v1/decisions")).body.decisions).toHaveLength(1));

  expect((await ask("dana", "GET /v1/decisions")).body.decisions).toEqual([]);
  expect((await ask("dana", "GET /v1/sessions/r/files/scratchpad/refund.json")).status).toBe(404);
  expect((await ask("eve", "GET /v1/sessions/r/files/scratchpad/refund.json")).status).toBe(200);
  expect((await ask("dana", "POST /v1/sessions/r/decision", { to: "paid" })).status).toBe(403);
  expect((await ask("eve", "POST /v1/sessions/r/decision", { to: "paid" })).status).toBe(200);
  expect(payments).toHaveLength(1);
});
