import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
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
