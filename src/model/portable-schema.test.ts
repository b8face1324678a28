import { expect, test } from "vitest";
import { ANY_VALUE } from "./grammar-schema.js";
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
      list: { type: "array", default: [{ $id: 1 }], items: ANY_VALUE },
    },
    required: ["$schema"],
  });
});

test("the root is always a plain object", () => {
  const id = { type: "string" };
  const branch = (kind: string) => ({ properties: { kind: { const: kind }, id }, required: ["kind"] });
  expect(portableSchema({})).toEqual({ type: "object", properties: {}, additionalProperties: true });
  expect(portableSchema({ type: "object", properties: {} })).toEqual({ type: "object", properties: {} });
  expect(portableSchema({ oneOf: [branch("a"), branch("b")] })).toEqual({
    type: "object",
    properties: { kind: { anyOf: [{ enum: ["a"] }, { enum: ["b"] }] }, id },
  });
});

test("bounds, tuples and bare booleans take their oldest form", () => {
  const pair = [{ type: "string" }, { type: "number" }];
  const properties = {
    count: { type: "integer", exclusiveMinimum: 0, exclusiveMaximum: 10 },
    pair: { type: "array", items: pair },
    anything: true,
  };
  expect(portableSchema({ properties }).properties).toEqual({
    count: { type: "integer", minimum: 1, maximum: 9 },
    pair: { type: "array", items: { anyOf: pair } },
    anything: ANY_VALUE,
  });
});

test("references are replaced by what they point at, also at the root", () => {
  const properties = { to: { $ref: "#/$defs/a~1b", description: "To." }, cc: { $ref: "#/$defs/Mail/properties/to" } };
  const to = { type: "string", description: "To." };
  expect(portableSchema({ $ref: "#/$defs/Mail", $defs: { Mail: { properties }, "a/b": { type: "string" } } })).toEqual({
    type: "object",
    properties: { to, cc: to },
  });
});

test("a recursive or explosive schema keeps its definitions, and stays small", () => {
  const twice = (level: number) => ({ anyOf: Array(2).fill({ $ref: `#/$defs/${level % 40}` }) });
  const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, level) => [level, twice(level + 1)]));
  const schema = portableSchema({ properties: { tree: twice(0) }, $defs });
  expect(schema.$defs).toEqual($defs);
  expect(JSON.stringify(schema).length).toBeLessThan(20_000);
});

test.each([
  [{ type: "object" }, { type: "object", additionalProperties: true }],
  [
    { type: "object", additionalProperties: {} },
    { type: "object", additionalProperties: true },
  ],
  [
    { type: "object", additionalProperties: false },
    { type: "object", additionalProperties: false },
  ],
  [{ pattern: "^ORD-[0-9]{4}$" }, { pattern: "^ORD-[0-9]{4}$" }],
  [{ pattern: "^\\d+$", description: "An id." }, { description: "An id. Matches the regular expression ^\\d+$" }],
  [{ pattern: "abc" }, { description: "Matches the regular expression abc" }],
  [
    { minLength: 1, maxLength: 5000 },
    { minLength: 1, description: "At most 5000 characters." },
  ],
  [
    { type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER },
    { type: "integer", minimum: 0 },
  ],
  [{ allOf: [{ type: "string" }, { minLength: 2 }] }, { type: "string", minLength: 2 }],
])("for a grammar, %j becomes %j", (value, sent) => {
  expect(portableSchema({ properties: { value } }).properties).toEqual({ value: sent });
});
