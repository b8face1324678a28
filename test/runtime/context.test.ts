import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openSqliteStore } from "../../src/index.js";
import {
  answering,
  blocking,
  calling,
  chat,
  failureOf,
  human,
  recording,
  rig,
  START,
  scripted,
} from "../support/rig.js";
import { serveDesk } from "../support/served-desk.js";
import { workspace } from "../support/workspace.js";

const context = { token: "SECRET-TOKEN" };
const contextsOf = (tool) => tool.calls.map((call) => call.context);
const filesIn = (folder: string) =>
  readdirSync(folder, { withFileTypes: true, recursive: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));

test("it reaches the handlers of the turn and its children, and nothing else", async () => {
  const site = rig({
    main: chat(["look", "archmax_workflow_helper"]),
    helper: { states: { run: { ...START, type: "code", script: "scripts/run.js", tools: { allow: ["look"] } } } },
    "helper/scripts/run.js":
      "export default async (input) => { console.log(JSON.stringify([input, args])); await input.tools.look({}); };",
  });
  const seen = [];
  const look = recording(() => seen.push(filesIn(site.storeDirectory)) && "done");
  const model = scripted({
    talk: [calling("look"), calling("archmax_workflow_helper"), { say: "Done." }, calling("look"), { say: "Again." }],
  });
  const { runtime, workflow, sessions } = await site.open({
    tools: { look },
    model,
    onEvent: (event) => seen.push(event),
  });
  seen.push(await workflow.send("s", { message: "Go.", variables: { order: 7 }, context }, { principal: "app" }));
  await workflow.send("s", { message: "More." });

  expect(contextsOf(look)).toEqual([context, context, undefined]);
  expect(look.calls[0]).toMatchObject({ principal: "app", workflow: "main", state: "talk", variables: { order: 7 } });
  expect(look.calls[1]).toMatchObject({ workflow: "helper", state: "run" });
  expect(JSON.stringify([seen, model.requests, await sessions.export("s")])).not.toContain("SECRET");
  expect(await runtime.store.values.entries("contexts")).toEqual([]);
});

test("it survives a queue and a crash, and only its own key opens it", async () => {
  const site = rig({ main: chat(["hang"]) });
  const env = { ARCHMAX_CONTEXT_KEY: "one" };
  const hang = blocking(true);
  const first = await site.open({ env, tools: { hang }, model: scripted({ talk: [calling("hang")] }) });
  await first.workflow.enqueue("s", { message: "Go.", context });
  const running = failureOf(first.workflow.resume("s"));
  await hang.started;
  await first.stop();
  await running;
  expect(filesIn(site.storeDirectory).join()).not.toContain("SECRET");

  const again = recording(undefined, true);
  const options = { tools: { hang: again }, model: answering(() => "Done.") };
  await expect((await site.open(options)).workflow.resume("s")).rejects.toThrow("ARCHMAX_CONTEXT_KEY");
  const { runtime } = await site.open({ ...options, env });
  expect([(await runtime.resume("s")).kind, contextsOf(again)]).toEqual(["completed", [context]]);
  expect(await runtime.store.values.entries("contexts")).toEqual([]);
});

/** A workspace and a home folder, as one machine has. */
function machine() {
  const site = rig({ main: chat(["look"]) });
  const env = { HOME: workspace() };
  const look = recording();
  const model = answering(({ messages }) =>
    messages.at(-1).role === "tool" ? "Done." : { calls: [{ name: "look", args: {} }] },
  );
  const open = (options = {}) => site.open({ env, tools: { look }, model, ...options });
  async function enqueue(options = {}) {
    const { workflow, stop } = await open(options);
    await workflow.enqueue("s", { message: "Go.", context }).finally(stop);
  }
  return { ...site, home: env.HOME, keys: join(site.rootDir, ".context-keys"), look, open, enqueue };
}

test("with no setting, another process opens it, and a copy of the store does not", async () => {
  const [here, elsewhere] = [machine(), machine()];
  await here.enqueue();
  cpSync(here.storeDirectory, elsewhere.storeDirectory, { recursive: true });
  const copy = await elsewhere.open({ env: { HOME: here.home } });
  await expect(copy.workflow.resume("s")).rejects.toThrow("a key that this process does not have");
  await (await here.open()).workflow.resume("s");
  expect([contextsOf(here.look), contextsOf(elsewhere.look)]).toEqual([[context], []]);

  // A store that is moved takes its keys along.
  cpSync(here.keys, elsewhere.keys, { recursive: true });
  await copy.workflow.resume("s");
  expect(contextsOf(elsewhere.look)).toEqual([context]);
});

test("the key is kept from other users, from git and from mounts", async () => {
  const { enqueue, open, keys, rootDir } = machine();
  await enqueue();
  const [key] = readdirSync(keys).filter((name) => name.endsWith(".key"));
  expect(statSync(join(keys, key)).mode & 0o777).toBe(0o600);
  execFileSync("git", ["init", "--quiet"], { cwd: rootDir });
  expect(String(execFileSync("git", ["status", "--porcelain"], { cwd: rootDir }))).toBe("?? workflows/\n");
  await expect(open({ workspace: { mounts: { keys } } })).rejects.toThrow("private to the workspace");
});

test("a turn whose key is gone for good fails after a wait, and can be retried", async () => {
  const { enqueue, open, look } = machine();
  await enqueue({ env: { ARCHMAX_CONTEXT_KEY: "lost" } });
  const clock = vi.spyOn(Date, "now");
  onTestFinished(() => clock.mockRestore());
  const { workflow, sessions } = await open();
  // The wait begins with the first try, however old the input is by then.
  for (const minutes of [60, 4]) {
    clock.mockReturnValue(Date.now() + minutes * 60_000);
    await expect(workflow.resume("s")).rejects.toThrow("waits 5 minutes");
  }
  clock.mockReturnValue(Date.now() + 60_000);
  await expect(workflow.resume("s")).rejects.toThrow("retry the turn");
  expect(await sessions.list({ attention: true })).toMatchObject([{ attention: { reason: "failed" } }]);
  expect([(await workflow.retry("s", { context })).kind, contextsOf(look)]).toEqual(["completed", [context]]);
});

test("where the workspace cannot take the key the home folder does, and with neither the input is refused", async () => {
  const { enqueue, open, keys, look } = machine();
  writeFileSync(keys, "");
  await expect(enqueue({ env: { HOME: keys } })).rejects.toThrow("Set ARCHMAX_CONTEXT_KEY");
  await enqueue();
  await (await open()).workflow.resume("s");
  expect(contextsOf(look)).toEqual([context]);
});

test("a store in memory writes no key", async () => {
  const { open, keys, home, look } = machine();
  const { workflow } = await open({ workspace: { sessionStore: openSqliteStore({ memory: true }) } });
  await workflow.send("s", { message: "Go.", context });
  expect([contextsOf(look), existsSync(keys), readdirSync(home)]).toEqual([[context], false, []]);
});

test("one that is stored beside its key still opens", async () => {
  const { enqueue, open, look } = machine();
  await enqueue({ env: { ARCHMAX_CONTEXT_KEY: "of the store" } });
  const { runtime, workflow } = await open();
  await runtime.store.values.swap("context-key", "key", undefined, "of the store");
  await workflow.resume("s");
  expect(contextsOf(look)).toEqual([context]);
});

test("a decision brings its own, and a refused, cancelled or repeated input leaves none behind", async () => {
  const pay = recording();
  const site = rig({
    main: {
      states: {
        review: { ...START, ...human("pay") },
        pay: { type: "code", script: "scripts/pay.js", tools: { allow: ["pay"] } },
      },
    },
    "main/scripts/pay.js": "export default ({ tools }) => tools.pay({});",
  });
  const { runtime, workflow } = await site.open({ tools: { pay }, model: answering(() => "Soon.") });
  await workflow.send("s", { context: { token: "of the sender" } });
  await expect(workflow.decide("s", { to: "pay", context: { at: () => 1 } })).rejects.toThrow("JSON values");
  await expect(workflow.decide("s", { to: "nowhere", context })).rejects.toThrow("no transition");
  await workflow.decide("s", { to: "pay", context });
  expect(contextsOf(pay)).toEqual([context]);

  for (const idempotencyKey of ["a", "a", "b"])
    await workflow.enqueue("t", { message: "Hi.", context, idempotencyKey });
  await workflow.cancel("t");
  expect(await runtime.store.values.entries("contexts")).toHaveLength(1);
  const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  await runtime.tidy();
  later.mockRestore();
  expect(await runtime.store.values.entries("contexts")).toEqual([]);
});

test("it goes with a session that is erased or deleted", async () => {
  const { runtime, workflow, sessions } = await rig({ main: chat() }).open({ model: answering(() => "Done.") });
  await workflow.send("bo", { message: "Hi." });
  for (const id of ["ann", "bo", "cy"]) await workflow.enqueue(id, { variables: { customer: id }, context });
  await sessions.erase({ variable: "customer", value: "ann", confirm: true });
  await sessions.delete("bo");
  expect(await runtime.store.values.entries("contexts")).toEqual([
    [expect.any(String), expect.stringContaining('"cy"')],
  ]);
});

test("over HTTP it travels in the body", async () => {
  const pay = recording();
  const { ask, refund, reaches } = await serveDesk({ tools: { pay } });
  await refund("r");
  await ask("dana", "POST /v1/sessions/r/decision", { to: "paid", context }, { prefer: "respond-async" });
  await reaches("r", "completed");
  expect(contextsOf(pay)).toEqual([context]);
  expect((await ask("root", "GET /v1/sessions/r")).text).not.toContain("SECRET-TOKEN");
});
