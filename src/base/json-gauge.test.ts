import fc from "fast-check";
import { expect, test } from "vitest";
import { JsonGauge } from "./json-gauge.js";

const depthOf = (value: unknown): number =>
  typeof value === "object" && value !== null ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

test("it finds the depth of JSON wherever the text is cut, and whatever its strings hold", () => {
  const text = fc.string({ unit: fc.constantFrom('"', "\\", "[", "{", "}", "]", ",", "a") });
  const value = fc.anything({ values: [text, fc.integer()], key: text, maxDepth: 5 });
  fc.assert(
    fc.property(value, fc.array(fc.nat(4), { maxLength: 200, size: "max" }), fc.nat(5), (value, cuts, mostLevels) => {
      const gauge = new JsonGauge(mostLevels);
      const characters = [...JSON.stringify(value)];
      const parts = [...cuts, characters.length].map((length) => characters.splice(0, length).join(""));
      expect(parts.some((part) => gauge.read(part) !== undefined)).toBe(depthOf(value) > mostLevels);
    }),
    { seed: 20, numRuns: 500 },
  );
});
