// A temporary workspace on which a test opens runtimes. Each has its own handle on the store, as a process would.
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { ModelScript } from "../../src/cases/index.js";
import { scriptedModel } from "../../src/cases/index.js";
import type { AgentOptions, Model, ModelRequest } from "../../src/index.js";
import { createRuntime } from "../../src/sdk/runtime.js";
import { malformation } from "./well-formed.mjs";
import { workspace, writeFiles } from "./workspace.js";

/** By path under `workflows/`. An object is a workflow, and its path the slug. */
export type WorkflowFiles = Record<string, string | object>;

export function writeWorkflows(rootDir: string, files: WorkflowFiles): void {
  for (const [path, content] of Object.entries(files)) {
    const file =
      typeof content === "string"
        ? { [path]: content }
        : { [`${path}/workflow.yaml`]: { instructions: "Do the work.", ...content } };
    writeFiles(join(rootDir, "workflows"), file);
  }
}

export function rig(files: WorkflowFiles) {
  const rootDir = workspace();
  writeWorkflows(rootDir, files);

  async function openRuntime(options: AgentOptions = {}) {
    const runtime = await createRuntime({ env: {}, ...options, workspace: { rootDir, ...options.workspace } });
    onTestFinished(() => runtime.close({ graceMs: 0 }));
    return runtime;
  }

  return {
    rootDir,
    storeDirectory: join(rootDir, "sessions"),
    edit: (changed: WorkflowFiles) => writeWorkflows(rootDir, changed),
    openRuntime,
    /** Opens the workflow `main`. `stop` ends the runtime in mid-turn, and stores no ending. */
    async open(options: AgentOptions = {}) {
      const runtime = await openRuntime(options);
      const stop = () => runtime.close({ graceMs: 0 });
      return { runtime, stop, workflow: await runtime.workflow("main"), sessions: runtime.sessions };
    },
  };
}

export const START = { triggers: { manual: {} } };

/** A workflow of one agent state. */
export function chat(tools: unknown[] = [], root: object = {}) {
  return { states: { talk: { ...START, instructions: "Talk.", tools: { allow: tools } } }, ...root };
}

export function human(...targets: string[]) {
  return { type: "human", instructions: "Decide.", transitions: edges(...targets) };
}

export function edges(...targets: string[]) {
  return targets.map((to) => ({ to, description: `Go to ${to}.` }));
}

export const calling = (tool: string, input = {}) => ({ call: [{ tool, input }] });
export const advancing = (to: string) => calling("archmax_advance", { to, reason: "done" });

/** A scripted model whose every request must be well formed. */
export function scripted(script: ModelScript) {
  const model = scriptedModel(script);
  onTestFinished(() => expect(model.requests.flatMap((request) => malformation(request) ?? [])).toEqual([]));
  return model;
}

/** A model that is a function of the request. A string is short for an answer with no calls. */
export function answering(answer: (request: ModelRequest, signal: AbortSignal) => unknown, id = "test") {
  const requests: ModelRequest[] = [];
  onTestFinished(() => expect(requests.flatMap((request) => malformation(request) ?? [])).toEqual([]));
  const model: Model = {
    id,
    async answer(request, { signal }) {
      requests.push(request);
      const given = await answer(request, signal);
      return { text: "", calls: [], ...(typeof given === "string" ? { text: given } : given) };
    },
  };
  return Object.assign(model, { requests });
}

export const echoing = () => answering(({ messages }) => `heard ${messages.at(-1)?.text}`);

export function deferred<Value = void>() {
  let resolve: (value: Value) => void;
  const promise = new Promise<Value>((settle) => (resolve = settle));
  return { promise, resolve: (value: Value) => resolve(value) };
}

/** A host tool that notes its calls in `calls`, which is not enumerable. */
export function recording(result: (input, context) => unknown = () => "done", idempotent = false) {
  const calls = [];
  const tool = {
    description: "A test tool.",
    inputSchema: { type: "object" },
    idempotent,
    handler(input, context) {
      calls.push({ input, ...context });
      return result(input, context);
    },
  };
  return Object.defineProperty(tool, "calls", { value: calls });
}

/** A recording tool that answers only after `finish()`, whatever its signal says. `started` is its first call. */
export function blocking(idempotent = false) {
  const [started, finished] = [deferred(), deferred<string>()];
  const tool = recording(() => {
    started.resolve();
    return finished.promise;
  }, idempotent);
  return Object.defineProperties(tool, {
    started: { value: started.promise },
    finish: { value: () => finished.resolve("done") },
  });
}

/** The error that a promise will reject with, handled from now on. */
export function failureOf(promise: Promise<unknown>): Promise<Error> {
  return promise.then(
    (value) => new Error(`It resolved, with ${JSON.stringify(value)}`),
    (error) => error,
  );
}

export function textsOf(session: { messages: { role: string; text: string }[] } | undefined, role: string): string[] {
  return session?.messages.flatMap((message) => (message.role === role ? message.text : [])) ?? [];
}
