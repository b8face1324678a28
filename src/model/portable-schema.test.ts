import { expect, test } from "vitest";
import { portableSchema } from "./portable-schema.js";

test("keywords that providers refuse go, while names and data that look like them stay", () => {
  const properties = {
    $schema: { type: "string", $comment: "Gone." },
    const: { const: "a" },
    list: { type: "array", default: [{ $id: 1 }] },
  };
  expect(portableSchema({ $schema: "draft", type: "object", properties, required: ["$schema"] })).toEqual({
    type: "object",
    properties: {
      $schema: { type: "string" },
      const: { enum: ["a"] },
      list: { type: "array", default: [{ $id: 1 }], items: {} },
    },
    required: ["$schema"],
  });
});

test("the root is always a plain object", () => {
  const id = { type: "string" };
  const branch = (kind: string) => ({ properties: { kind: { const: kind }, id }, required: ["kind"] });
  expect(portableSchema({})).toEqual({ type: "object", properties: {} });
  expect(portableSchema({ oneOf: [branch("a"), branch("b")] })).toEqual({
    type: "object",
    properties: { kind: { anyOf: [{ enum: ["a"] }, { enum: ["b"] }] }, id },
  });
});
