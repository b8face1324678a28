import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { SignatureEntry } from "./machine.js";
import { signatureJsonSchema, signatureValueIssues } from "./signature.js";

const now = Date.parse("2030-06-15T12:00:00Z");
const holds = (entry: object, value: unknown) =>
  signatureValueIssues([{ name: "v", ...entry }], { v: value }, { now }).length === 0;

test.each<[Omit<SignatureEntry, "name">, unknown[], unknown[]]>([
  [{}, [null, 0, ""], [undefined]],
  [{ type: "string" }, ["", " a "], [null, 4]],
  [{ type: "integer" }, [4, -0], ["4", 4.5, null]],
  [{ type: "number" }, [4.5], [Number.NaN, Number.POSITIVE_INFINITY, "4.5"]],
  [{ type: "boolean" }, [false], ["true", 0]],
  [{ type: "object" }, [{}], [[], null]],
  [{ type: "array", minItems: 1, maxItems: 2 }, [[0], [0, 0]], [[], [0, 0, 0], {}]],
  [{ type: "date" }, ["2028-02-29"], ["2027-02-29", "2027-1-1", " 2027-01-01", "2027-01-01T00:00:00Z"]],
  [
    { type: "date-time" },
    ["2027-01-01T00:00:00.5Z", "2027-01-01t00:00:00-05:00"],
    ["2027-01-01T00:00:00", "2027-01-01"],
  ],
  [{ type: "file" }, ["a.txt", "/a/..b"], ["", "//a", "a//b", "a/", "./a", "a/../b", "a\\b"]],
  [{ type: "file", accept: ["pdf", ".PNG"] }, ["a.PDF", "a.png"], ["apdf", "a.pdf.exe"]],
  [{ type: "string", format: "email" }, ["a+b@c.de"], ["a@b", "a b@c.de", "a@c.de\n"]],
  [{ type: "string", format: "url" }, ["https://a.example/b?c"], ["a.example", " https://a.example", "https://"]],
  [{ type: "string", format: "phone" }, ["+4915112345678"], ["015112345678", "+49 151"]],
  [{ type: "string", minLength: 2, maxLength: 2 }, ["😀😀"], ["😀", "abc"]],
  [{ type: "string", pattern: "A-\\d+" }, ["xA-1x"], ["A-"]],
  [{ type: "string", pattern: "^(a+)+$" }, ["aa"], [`${"a".repeat(5000)}!`, "aa\n"]],
  [{ type: "string", enum: ["a"], content: "html" }, ["a"], ["A"]],
  [{ type: "number", minimum: 0, maximum: 1 }, [0, 1], [-0.1, 1.1]],
  [
    { type: "date", minimum: "today", maximum: "2030-06-16" },
    ["2030-06-15", "2030-06-16"],
    ["2030-06-14", "2030-06-17"],
  ],
  [
    { type: "date-time", minimum: "now", maximum: "today" },
    ["2030-06-15T14:00:00+02:00", "2030-06-15T23:59:59Z"],
    ["2030-06-15T11:59:59Z", "2030-06-16T00:00:00Z"],
  ],
])("%j", (entry, accepted, refused) => {
  expect(accepted.filter((value) => !holds(entry, value))).toEqual([]);
  expect(refused.filter((value) => holds(entry, value))).toEqual([]);
});

test("the JSON Schema has every entry as required, and dates and files as string formats", () => {
  expect(
    signatureJsonSchema(["free", { name: "day", type: "date", description: "When." }, { name: "doc", type: "file" }]),
  ).toEqual({
    type: "object",
    properties: {
      free: {},
      day: { type: "string", format: "date", description: "When." },
      doc: { type: "string", format: "file" },
    },
    required: ["free", "day", "doc"],
  });
});

test("an independent validator reads the JSON Schema as the runtime reads the signature", () => {
  const small = fc.integer({ min: 0, max: 3 });
  const some = (type: string, rules: object) =>
    fc.record({ type: fc.constant(type), ...rules }, { requiredKeys: ["type"] });
  const entries = fc.oneof(
    some("string", { minLength: small, maxLength: small, pattern: fc.constant("^[a-m]") }),
    some("integer", { minimum: small, maximum: small }),
    some("array", { minItems: small, maxItems: small }),
    some("object", {}),
  );
  const values = fc.oneof(small, fc.string({ unit: "grapheme", maxLength: 4 }), fc.jsonValue({ maxDepth: 1 }));
  fc.assert(
    fc.property(entries, values, (entry, value) => {
      const schema = signatureJsonSchema([{ name: "v", ...entry }]);
      expect(holds(entry, value)).toBe(new Validator(schema).validate({ v: value }).valid);
    }),
    { seed: 2, numRuns: 500 },
  );
});
