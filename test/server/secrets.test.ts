// One session with a marked secret in every kind of record, read through every route by every role.
import { expect, test } from "vitest";
import { mayReadFile, shown } from "../../src/server/visibility.js";
import { deskFolder, readEvents, serveDesk } from "../support/served-desk.js";

const FILES = {
  "skills/secret-skill/SKILL.md": "---\nname: secret-skill\ndescription: SECRET\n---\nSECRET\n",
  "skills/secret-skill/rate.js": `// ADMIN-ONLY\n${"// SECRET ADMIN-ONLY line of a script\n".repeat(50)}`,
  "workflows/desk/workflow.yaml": `
title: SECRET title
instructions: SECRET ADMIN-ONLY
states:
  secret-start:
    instructions: SECRET ADMIN-ONLY
    triggers: { manual: { requires: [secret_input], returns: [secret_input] } }
    before: { script: hooks/secret.js }
    skills: { allow: [secret-skill] }
    tools: { allow: [secret_lookup, read_file, write_file, archmax_eval, archmax_workflow_secret-child] }
    transitions: [{ to: secret-code, description: SECRET }]
  secret-code: { type: code, script: scripts/secret.js, tools: { allow: [secret_lookup] }, transitions: [{ to: secret-grader }] }
  secret-grader:
    type: grader
    instructions: SECRET ADMIN-ONLY
    transitions: [{ to: secret-review, description: SECRET ADMIN-ONLY }]
  secret-review:
    type: human
    title: SECRET
    instructions: SECRET
    evidence: [scratchpad/secret.txt]
    approvers: [secret-group]
    transitions: [{ to: secret-wait, type: approve, description: SECRET }]
  secret-wait: { instructions: SECRET, transitions: [{ to: secret-broken, description: SECRET }] }
  secret-broken: { type: code, script: scripts/broken.js, on_error: secret-end }
  secret-end: { instructions: SECRET }
`,
  "workflows/desk/hooks/secret.js": "export default () => ok('SECRET');",
  "workflows/desk/scripts/broken.js": "export default () => { throw new Error('SECRET'); };",
  "workflows/desk/scripts/secret.js": `export default async ({ tools }) => {
    console.log("SECRET ADMIN-ONLY");
    await tools.secret_lookup({ for: "SECRET ADMIN-ONLY" });
    await tools.archmax_advance({ to: "secret-grader", reason: "SECRET" });
  };`,
  "workflows/secret-child/workflow.yaml": "states: { secret-child: { instructions: SECRET, triggers: { manual: } } }",
};

const calls = (text: string, ...made: [string, object][]) => ({
  text,
  calls: made.map(([name, args]) => ({ name, args })),
});
const advance = (to: string, text = "") => calls(text, ["archmax_advance", { to, reason: "SECRET" }]);

async function secretDesk() {
  const answers = {
    "secret-start": [
      calls(
        "Let me look.",
        ["secret_lookup", { for: "SECRET" }],
        ["pay", { order_id: "SECRET" }],
        ["read_file", { file_path: "skills/secret-skill/rate.js" }],
        ["write_file", { file_path: "scratchpad/secret.txt", content: "SECRET" }],
        ["archmax_set_variables", { variables: { title: "SECRET", secret_note: "SECRET" } }],
        ["archmax_workflow_secret-child", {}],
      ),
      calls(
        "",
        ["archmax_eval", { code: "'SECRET ADMIN-'.concat('ONLY ').repeat(9000)" }],
        ["secret_lookup", { times: 90_000 }],
      ),
      advance("secret-code"),
    ],
    "secret-child": [calls("SECRET")],
    "secret-grader": [advance("secret-review", "SECRET ADMIN-ONLY")],
    "secret-review": [calls("It is with a colleague.")],
    "secret-wait": [calls("One moment.", ["archmax_wait", { reason: "SECRET" }]), advance("secret-broken")],
    "secret-end": [calls("", ["archmax_raise", { code: "secret-code", reason: "SECRET" }])],
  };
  const model = {
    id: "secret-model",
    async answer({ asker }, { onText }) {
      const answer = answers[asker.state].shift();
      onText?.(answer.text);
      return { ...answer, usage: { inputTokens: 1, outputTokens: 1, cacheReadTokens: 0, cacheCreationTokens: 0 } };
    },
  };
  const tool = {
    description: "SECRET",
    inputSchema: { type: "object" },
    handler: ({ times = 1 }) => "SECRET ".repeat(times),
  };
  const desk = await serveDesk({ rootDir: deskFolder(FILES), model, tools: { secret_lookup: tool, pay: tool } });
  expect(desk.reports).toEqual([]);
  const approver = await desk.server.tokens.create("secret-name", "approver", { groups: ["secret-group"] });
  return { ...desk, approver };
}

/** Runs the session to each of its parks and to its end, and calls `look` at each. */
async function journey({ ask, approver }, sender: string, variables: object | undefined, look: () => Promise<void>) {
  const attachments = [{ name: "note.txt", content: "Mine." }];
  const first = await ask(sender, "POST /v1/workflows/desk/triggers/manual", {
    sessionId: "s",
    message: "Hello.",
    attachments,
    variables,
  });
  expect(first.body).toMatchObject({ kind: "parked", reply: "Let me look.\n\nIt is with a colleague." });
  await look();
  expect((await ask(approver, "POST /v1/sessions/s/decision", { to: "secret-wait", comment: "SECRET" })).status).toBe(
    200,
  );
  await look();
  const delivery = { trigger: "secret-event", message: "SECRET", variables: { secret_news: "SECRET" } };
  const last = await ask("root", "POST /v1/sessions/s/deliveries", {
    ...delivery,
    attachments: [{ name: "secret.txt", content: "SECRET" }],
  });
  expect(last.body.kind).toBe("failed");
  await look();
  return first.text;
}

/** Every route that reads, with each of the session's files. */
async function readingRoutes({ ask, server }) {
  const { paths } = (await ask("root", "GET /openapi.json")).body;
  const files = await server.runtime.sessions.files("s");
  const filled = Object.keys(paths)
    .filter((path) => paths[path].get && !path.endsWith("/stream"))
    .map((path) =>
      path
        .replace("{id}", "s")
        .replace(/\{(slug|workflow)\}/, "desk")
        .replace(/events$/, "events?follow=false"),
    )
    .flatMap((path) => (path.includes("{path}") ? files.map((file) => path.replace("{path}", file.path)) : path));
  return [...filled, "/v1/sessions/s~1", "/v1/sessions/s~1/steps", "/v1/sessions?parent=s", "/openapi.json"];
}

test("a user is shown no secret, and a viewer is shown what an admin is", async () => {
  const desk = await secretDesk();
  const { ask, open, server, userToken } = desk;
  const ann = await userToken("ann", { workflow: "desk", variables: { secret_input: "SECRET" } });
  let live: Promise<unknown[]> | undefined;

  const outcome = await journey(desk, ann, undefined, async () => {
    live ??= readEvents(await open(ann, "GET /v1/sessions/s/events"));
    for (const path of await readingRoutes(desk)) {
      const [user, viewer, admin] = await Promise.all([ann, "vera", "boss"].map((who) => ask(who, `GET ${path}`)));
      // A refusal repeats the path that was asked for.
      expect([path, user.text.replaceAll(path.split("/files/")[1] ?? path, "")]).toEqual([
        path,
        expect.not.stringMatching(/secret/i),
      ]);
      if (/\/me$|\/chat\/|decisions$/.test(path)) continue;
      // These hold the time at which they were asked for.
      if (/metrics$|stats$/.test(path)) {
        expect([path, viewer.status]).toEqual([path, admin.status]);
        continue;
      }
      const unsigned = ({ status, text }) => [path, status, text.replace(/"may":\{.*?\}/, "")];
      expect(unsigned(viewer)).toEqual(unsigned(admin));
    }
    for (const body of [{ to: "secret-wait" }, { to: "nowhere", seq: 9 }]) {
      const refusal = await ask(ann, "POST /v1/sessions/s/decision", body);
      expect([refusal.status >= 400, refusal.text]).toEqual([true, expect.not.stringMatching(/secret/i)]);
    }
  });
  expect(outcome).not.toMatch(/secret/i);

  const { log } = await server.runtime.sessions.export("s");
  const marked = new Set(log.filter((record) => /secret/i.test(JSON.stringify(record))).map(({ type }) => type));
  expect([...marked]).toEqual(
    expect.arrayContaining(
      "turn message note variables file move usage answer call result run output ran hook child wait raised end".split(
        " ",
      ),
    ),
  );

  const { body } = await ask(ann, "GET /v1/sessions/s");
  expect(body.messages.map(({ text }) => text)).toEqual([
    "Hello.",
    "Let me look.",
    "It is with a colleague.",
    "One moment.",
  ]);
  expect([body.status, body.files]).toEqual(["failed", [{ path: "scratchpad/attachments/note.txt", size: 5 }]]);
  expect((await ask(ann, "GET /v1/sessions/s/files/scratchpad/attachments/note.txt")).text).toBe("Mine.");

  await server.close({ graceMs: 0 });
  expect(JSON.stringify(await live)).toContain("agent-text-delta");
  expect(JSON.stringify(await live)).not.toMatch(/secret/i);
});

test("a caller and an approver are shown nothing that is an admin's, even in the session's files", async () => {
  const desk = await secretDesk();
  await journey(desk, "app", { secret_input: "SECRET" }, async () => {
    for (const path of await readingRoutes(desk)) {
      for (const who of ["app", desk.approver]) {
        expect([path, (await desk.ask(who, `GET ${path}`)).text.includes("ADMIN-ONLY")]).toEqual([path, false]);
      }
    }
  });
  const paths = async (who) => (await desk.ask(who, "GET /v1/sessions/s/files")).body.files.map(({ path }) => path);
  expect((await paths("root")).join()).toContain("large_tool_results/");
  expect((await paths("app")).filter((path) => !path.startsWith("scratchpad/"))).toEqual([]);
});

test.each(["user", "caller", "approver"] as const)(
  "a field or an event that is not listed is hidden from a %s",
  (role) => {
    const audience = { role, catalog: { find: () => undefined } };
    expect(shown("session", { sessionId: "s", novel: 1, pending: { channel: "input", novel: 1 } }, audience)).toEqual({
      sessionId: "s",
      pending: { channel: "input" },
    });
    expect(shown("event", { type: "message", text: "Hi.", novel: 1 }, audience)).toEqual({
      type: "message",
      text: "Hi.",
    });
    expect(shown("event", { type: "novel" }, audience)).toBeUndefined();
  },
);

test("the conversation that a summary replaces is withheld like a long result", () => {
  const reach = { inSession: true, attached: true, evidence: true };
  const readers = ["user", "caller", "viewer"].filter((role) => mayReadFile(role, "conversation_history/1.md", reach));
  expect(readers).toEqual(["viewer"]);
});
