import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deskFolder, eventually, serveDesk } from "../support/served-desk.js";
import { writeFiles } from "../support/workspace.js";

const talking = (triggers: string) => `states:\n  talk: { instructions: Talk., triggers: ${triggers} }\n`;

function clockAt(instant: string) {
  let now = Date.parse(instant);
  return { clock: () => now, set: (later: string) => (now = Date.parse(later)) };
}

test("a wait is woken once at its time, also by two servers that start after it", async () => {
  const { clock, set } = clockAt("2030-01-01T00:00Z");
  const first = await serveDesk({ clock });
  await first.chat("soon", "wait 2h");
  await first.chat("later", "wait 2d");
  await first.server.close();

  set("2030-01-01T03:00Z");
  const second = await serveDesk({ clock, rootDir: first.rootDir });
  await serveDesk({ clock, rootDir: first.rootDir });
  const { variables, messages } = await second.reaches("soon", "completed");
  expect(variables.trigger.value).toBe("timer");
  expect(messages.filter(({ note }) => note === "event")).toHaveLength(1);
  await second.reaches("later", "awaiting_input");
  expect(second.reports).toEqual([]);
});

test("a human state that nobody decides takes its timeout", async () => {
  const { clock, set } = clockAt("2030-01-01T00:00Z");
  const yaml = `
states:
  sign:
    type: human
    instructions: Sign it.
    triggers: { manual: }
    timeout: { after: 2d, to: lapsed }
    transitions: [{ to: signed }]
  signed: { instructions: Thank them. }
  lapsed: { instructions: Say so. }
`;
  const { ask, reaches } = await serveDesk({ clock, rootDir: deskFolder({ "workflows/sign/workflow.yaml": yaml }) });
  await ask("app", "POST /v1/workflows/sign/triggers/manual", { sessionId: "s", message: "Please sign." });
  // A question meanwhile does not put the timeout off.
  set("2030-01-02T00:00Z");
  expect((await ask("app", "POST /v1/sessions/s/messages", { message: "Any news?" })).body.kind).toBe("parked");
  set("2030-01-03T00:00Z");
  expect((await reaches("s", "completed")).trail.at(-1)).toMatchObject({ kind: "timeout", to: "lapsed" });
  expect((await ask("dana", "POST /v1/sessions/s/decision", { to: "signed" })).status).toBe(409);
});

test("a schedule fires each tick once in its time zone, and of missed ticks only the latest", async () => {
  const { clock, set } = clockAt("2030-01-01T07:00Z");
  const yaml = talking('{ daily: { schedule: "0 9 * * *", timezone: Europe/Berlin } }');
  const rootDir = deskFolder({ "workflows/digest/workflow.yaml": yaml });
  const expectTicks = ({ server }, expected) =>
    eventually(async () => {
      const sessions = await server.runtime.sessions.list({ statuses: ["completed"] });
      expect(sessions.map(({ variables, trail }) => [variables.scheduled_at.value, trail.length]).sort()).toEqual(
        expected.map((day) => [`2030-01-${day}T08:00:00.000Z`, 1]),
      );
    });

  const first = await serveDesk({ clock, rootDir });
  const twin = await serveDesk({ clock, rootDir });
  await eventually(async () => expect(await first.server.runtime.store.values.entries("schedules")).toHaveLength(1));
  set("2030-01-01T08:00Z");
  await expectTicks(first, ["01"]);
  await Promise.all([first.server.close(), twin.server.close()]);

  set("2030-01-05T12:00Z");
  const restarted = await serveDesk({ clock, rootDir });
  await expectTicks(restarted, ["01", "05"]);
  set("2030-01-06T08:00:01Z");
  await expectTicks(restarted, ["01", "05", "06"]);
});

test("a tick that its trigger refuses is reported, and holds up no other schedule", async () => {
  const { clock, set } = clockAt("2030-01-01T07:00Z");
  const yaml = talking('{ first: { schedule: "0 8 * * *", requires: [topic] }, second: { schedule: "0 8 * * *" } }');
  const rootDir = deskFolder({ "workflows/digest/workflow.yaml": yaml });
  const { server, reports } = await serveDesk({ clock, rootDir });
  await eventually(async () => expect(await server.runtime.store.values.entries("schedules")).toHaveLength(2));

  set("2030-01-01T08:00Z");
  const ticks = () => server.runtime.sessions.list({ principal: "schedule:second", statuses: ["completed"] });
  await eventually(async () => expect(await ticks()).toHaveLength(1));
  expect(reports).toContainEqual(expect.stringContaining("The tick of digest/first"));
});

test("draining lets a turn finish and refuses new work", async () => {
  const { server, chat, ask, held, release } = await serveDesk();
  const turn = chat("s", "hang");
  await eventually(() => expect(held).toHaveLength(1));
  const closed = server.close();
  expect([(await chat("t", "hi")).status, (await ask(undefined, "GET /healthz")).status]).toEqual([503, 503]);
  release();
  expect((await turn).body.kind).toBe("completed");
  await closed;
});

test("a turn that outlasts the grace, and a firing queued behind it, are run by the next server", async () => {
  const first = await serveDesk();
  const turn = first.chat("s", "hang");
  await eventually(() => expect(first.held).toHaveLength(1));
  await first.chat("s", "next", { prefer: "respond-async" });
  await first.server.close({ graceMs: 0 });
  expect((await turn).status).toBe(503);

  const second = await serveDesk({ rootDir: first.rootDir });
  await eventually(() => expect(second.held).toHaveLength(1));
  second.release();
  await eventually(async () => expect((await second.reaches("s", "completed")).messages).toHaveLength(4));
  expect([...first.reports, ...second.reports]).toEqual([]);
});

test("edits are picked up, and an invalid one is reported while the last good version stays", async () => {
  const { ask, rootDir, reports } = await serveDesk();
  const fire = async (slug, trigger) => (await ask("app", `POST /v1/workflows/${slug}/triggers/${trigger}`)).status;
  const shown = async (slug) => (await ask("root", `GET /v1/workflows/${slug}`)).body;

  rmSync(join(rootDir, "workflows/parent"), { recursive: true });
  writeFiles(rootDir, {
    "workflows/chat/workflow.yaml": talking("{ edited: }"),
    "workflows/added/workflow.yaml": talking("{ manual: }"),
  });
  await eventually(async () =>
    expect([await fire("chat", "edited"), await fire("added", "manual")]).toEqual([200, 200]),
  );
  expect(await fire("parent", "manual")).toBe(404);

  const broken = `${talking("{ manual: }")}stats: {}\n`;
  writeFiles(rootDir, { "workflows/chat/workflow.yaml": broken, "workflows/broken/workflow.yaml": broken });
  await eventually(async () =>
    expect(await shown("chat")).toMatchObject({ status: "stale", diagnostics: [{ severity: "warning" }, { line: 3 }] }),
  );
  await eventually(async () => expect((await shown("broken")).status).toBe("invalid"));
  expect([await fire("chat", "edited"), await fire("broken", "manual")]).toEqual([200, 503]);
  expect(reports).toContainEqual(expect.stringMatching(/last good version stays.*chat\/workflow.yaml:3/s));
});
