import { describe, expect, it } from "vitest";
import { scopeOf, variablesOf } from "../../test/support/scope.js";
import type { Trigger } from "../spec/machine.js";
import type { Variable } from "./scope.js";
import { substitute } from "./substitute.js";
import { checkSeeds, checkWrite, seed } from "./variables.js";

const trigger: Trigger = {
  id: "manual",
  entry: "a",
  requires: [],
  returns: [{ name: "total", type: "number" }],
  declaration: {},
};
const variables = new Map<string, Variable>([
  ["who", { value: { a: 1, b: 2 }, lock: "host" }],
  ["fixed", { value: 1, lock: "state" }],
  ["total", { value: 1 }],
]);

describe("checkWrite", () => {
  const { machine, state } = scopeOf({
    machine: {
      variableOwners: new Map([
        ["mine", "a"],
        ["theirs", "b"],
      ]),
    },
  });
  const write = (values: Record<string, unknown>, lock = false) =>
    checkWrite({ machine, state, trigger, variables, now: 0 }, values, lock);

  it("locks all but the title", () => {
    expect(write({ title: " T ", constructor: 1 }, true)).toEqual({
      set: { title: { value: "T" }, constructor: { value: 1, lock: "state" } },
    });
    expect(write({ mine: 1, total: 2 })).toEqual({ set: { mine: { value: 1 }, total: { value: 2 } } });
  });

  it.each([
    ["who", 1],
    ["fixed", 1],
    ["theirs", 1],
    ["mine", 1],
    ["trigger", "x"],
    ["Bad", 1],
    ["total", "2"],
    ["title", "a\nb"],
    ["title", "x".repeat(201)],
  ])("refuses %s, and the rest with it", (name, value) => {
    expect(write({ fine: 1, [name]: value }, true)).toEqual({ problem: expect.stringContaining(name) });
  });
});

describe("seeds", () => {
  it("land locked, except a title and a return, which keep a held value", () => {
    const values = { who: { b: 2, a: 1 }, fixed: 2, total: 5, title: "T " };
    expect(seed(trigger, variables, values)).toEqual({ fixed: { value: 2, lock: "host" }, title: { value: "T" } });
    expect(seed(trigger, new Map(), { total: 5 })).toEqual({ total: { value: 5 } });
  });

  it("must be plain JSON within the limits", () => {
    const cycle: unknown[] = [];
    cycle.push(cycle);
    for (const a of [new Date(), [Number.NaN], { b: 1n }, [undefined], cycle, "x".repeat(16_000_001)]) {
      expect(checkSeeds({ a })).toContain("'a'");
    }
    expect(checkSeeds({ a: { b: [null, 1, "x"], c: undefined } })).toBeUndefined();
  });
});

describe("substitute", () => {
  const values = variablesOf({ order: { ids: [1, 2] }, text: "${{order}}", big: "x".repeat(1_000_000) });

  it("keeps the type of a lone reference, and never reads a value as a template", () => {
    const args = { a: ["${{order.ids.-1}}"], b: { c: "ids ${{order.ids}}, ${{text}}, $${{kept}}" } };
    expect(substitute(args, values)).toEqual({ args: { a: [2], b: { c: "ids [1,2], ${{order}}, ${{kept}}" } } });
  });

  it("returns the same object when there is nothing to do", () => {
    const args = { a: [{ b: "$x" }] };
    expect(Reflect.get(substitute(args, values), "args")).toBe(args);
  });

  it.each([
    ["${{ordre}}", "did you mean 'order'"],
    ["${{order.constructor}}", "holds nothing"],
    ["${{big}}".repeat(17), "more than"],
  ])("explains a bad reference (%#)", (a, problem) => {
    expect(substitute({ a }, values)).toEqual({ problem: expect.stringContaining(problem) });
  });
});
