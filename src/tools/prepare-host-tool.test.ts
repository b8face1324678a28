import { describe, expect, expectTypeOf, it } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import type { HostTool, HostToolContext } from "./host-tool.js";
import { type PreparedHostTool, prepareHostTools } from "./prepare-host-tool.js";

const context = { sessionId: "s" } as HostToolContext;
const inputSchema = {
  type: "object",
  properties: { id: { type: "integer" }, note: { type: "string" } },
  required: ["id"],
};
const basic: HostTool = { description: "d", inputSchema, handler: (input) => input };

async function call(tool: PreparedHostTool | undefined, args: Record<string, unknown>): Promise<unknown> {
  const parsed = await tool?.parse(args);
  return parsed && "input" in parsed ? tool?.run(parsed.input, context) : parsed?.problem;
}

describe("prepareHostTools", () => {
  it("types and checks each tool's input by its own schema", async () => {
    const tools = await prepareHostTools({
      classic: {
        description: "d",
        inputSchema: z.object({ id: z.number(), note: z.string().default("n") }),
        handler(input) {
          expectTypeOf(input).toEqualTypeOf<{ id: number; note: string }>();
          return input;
        },
      },
      small: { description: "d", inputSchema: mini.object({ id: mini.number() }), handler: ({ id }) => id + 1 },
      json: {
        description: "d",
        inputSchema,
        handler(input) {
          expectTypeOf(input).toEqualTypeOf<Record<string, unknown>>();
        },
      },
    });
    const results = await Promise.all(Array.from(tools.values(), (tool) => call(tool, { id: 1, note: null })));
    expect(results).toEqual(['{"id":1,"note":"n"}', "2", ""]);
    for (const tool of tools.values()) {
      expect(await call(tool, { id: "1" })).toContain("'id'");
      expect(tool.parameters).toMatchObject({ type: "object", required: ["id"] });
      expect(tool.parameters).not.toHaveProperty("$schema");
    }
  });

  it("keeps a handler from changing the caller's arguments", async () => {
    const tools = await prepareHostTools({
      a: { ...basic, handler: (input) => Object.assign(input.deep as object, { x: 2 }) },
    });
    const args = { id: 1, deep: { x: 1 } };
    expect([await call(tools.get("a"), args), args.deep.x]).toEqual(['{"x":2}', 1]);
  });

  it.each(["archmax_x", "eval", "task", "read_file"])("reserves the name %s", async (name) => {
    await expect(prepareHostTools({ [name]: basic })).rejects.toMatchObject({ name: "ReservedToolNameError" });
  });

  it.each([
    [{ handler: undefined }, "'handler'"],
    [{ inputSchema: undefined }, "'inputSchema'"],
    [{ inputSchema: z.string() }, "must describe an object"],
    [{ paths: { id: "open" } }, "'paths'"],
    [{ paths: { file: "read" } }, "'file'"],
    [{ timeout: 5 }, "'timeout'"],
    [{ timeoutMs: 0 }, "'timeoutMs'"],
  ])("refuses a bad definition (%#)", async (change, cause) => {
    const prepared = prepareHostTools({ a: { ...basic, ...change } as HostTool });
    await expect(prepared).rejects.toMatchObject({
      name: "ConfigurationError",
      message: expect.stringContaining(cause),
    });
  });
});
