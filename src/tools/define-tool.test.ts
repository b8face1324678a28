import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { defineTool } from "./define-tool.js";

const tool = defineTool<{ greeting: string }>()({
  name: "greet",
  description: "Greets.",
  input: z.object({
    who: z.string(),
    times: z.optional(z.int().check(z.minimum(1))),
    extra: z.optional(z.record(z.string(), z.unknown())),
  }),
  run: ({ who }, { greeting }) => `${greeting} ${who}`,
});

describe("defineTool", () => {
  it("derives a minimal schema, once", () => {
    expect(tool.parameters).toEqual({
      type: "object",
      properties: { who: { type: "string" }, times: { type: "integer" }, extra: { type: "object" } },
      required: ["who"],
    });
    expect(tool.parameters).toBe(tool.parameters);
  });

  it("takes null for an optional argument as absent", () => {
    expect(tool.parse({ who: "Ada", times: null })).toEqual({ input: { who: "Ada" } });
  });

  it.each([
    [{}, "'who' is required"],
    [{ who: null }, "'who' must be of type string"],
    [{ who: "Ada", times: 0 }, "'times' must be at least 1"],
    [{ who: "Ada", constructor: 1 }, "unknown argument 'constructor' (it takes 'who', 'times', 'extra')"],
  ])("says how to correct %j", (args, problem) => {
    expect(tool.parse(args)).toEqual({ problem: `Invalid arguments for greet: ${problem}` });
  });
});
