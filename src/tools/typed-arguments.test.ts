import { expect, test } from "vitest";
import { typedArguments } from "./typed-arguments.js";

const read = (schema: object, value: unknown) =>
  typedArguments({ properties: { value: schema }, $defs: { count: { type: "integer" } } })({ value }).value;

test.each([
  [{ type: "integer" }, "4", 4],
  [{ type: "number" }, "-4.50", -4.5],
  [{ type: "boolean" }, "false", false],
  [{ type: ["number", "null"] }, "null", null],
  [{ enum: [1, 2] }, "2", 2],
  [{ anyOf: [{ $ref: "#/$defs/count" }, { type: "null" }] }, "4", 4],
  [{ type: "array", items: { type: "number" } }, '["1",2]', [1, 2]],
  [{ type: "array", prefixItems: [{ type: "string" }, { type: "number" }] }, ["1", "2"], ["1", 2]],
  [{ type: "object", properties: { n: { type: "number" } } }, '{"n":"1","other":"2"}', { n: 1, other: "2" }],
  [{ type: "object", additionalProperties: { type: "boolean" } }, { a: "true" }, { a: true }],
])("for %j, %j is read as %j", (schema, written, value) => {
  expect(read(schema, written)).toEqual(value);
});

test.each([
  [{ type: "string" }, "4"],
  [{}, "4"],
  [{ anyOf: [{ type: "number" }, { type: "string" }] }, "4"],
  [{ type: "integer" }, "4.5"],
  [{ type: "integer" }, "007"],
  [{ type: "integer" }, "9007199254740993"],
  [{ type: "number" }, "0.10000000000000000001"],
  [{ type: "number" }, "1e999"],
  [{ type: "number" }, ""],
  [{ type: "number" }, "1,000"],
  [{ type: "boolean" }, "1"],
  [{ type: "object" }, "[]"],
  [{ type: "array" }, "[9007199254740993]"],
  [{ type: "array" }, "[".repeat(200) + "]".repeat(200)],
])("for %j, a string that is allowed or not exact stays as it is (%#)", (schema, written) => {
  expect(read(schema, written)).toBe(written);
});
