import { expect, test } from "vitest";
import type { Model, ModelAnswer, ModelRequest } from "../model/port.js";
import { scriptedModel } from "./scripted-model.js";

function ask(
  model: Model,
  asker: Partial<ModelRequest["asker"]>,
  onText?: (text: string) => void,
): Promise<ModelAnswer> {
  const request: ModelRequest = {
    system: { stable: "", state: "" },
    messages: [],
    tools: [],
    asker: { sessionId: "s", workflow: "w", state: "a", purpose: "agent", ...asker },
  };
  return model.answer(request, { signal: new AbortController().signal, onText });
}

test("gives each state its answers in order, and a child's under its workflow", async () => {
  const model = scriptedModel({ a: [{ call: [{ tool: "ls" }] }, { say: "two" }], "w/a": [{ say: "child" }] });
  expect(await ask(model, { sessionId: "s~1" })).toEqual({ text: "child", calls: [] });
  expect(await ask(model, {})).toEqual({ text: "", calls: [{ name: "ls", args: {} }] });
  expect((await ask(model, {})).text).toBe("two");
  expect(model.problems()).toEqual([]);
});

test("streams exactly its text", async () => {
  const say = "  Two\nlines, with  gaps. ";
  const deltas: string[] = [];
  await ask(scriptedModel({ a: [{ say }] }), {}, (delta) => deltas.push(delta));
  expect(deltas.length).toBeGreaterThan(1);
  expect(deltas.join("")).toBe(say);
});

test("remembers running out, and objects to leftovers", async () => {
  const model = scriptedModel({ b: [{ say: "never" }] });
  await expect(ask(model, { state: "constructor" })).rejects.toThrow("answer 1 in 'constructor'");
  expect(model.problems()).toMatchObject([{ kind: "ran-out" }, { kind: "unused", key: "b" }]);
  expect(() => model.verify()).toThrow("left unused in 'b'");
});
