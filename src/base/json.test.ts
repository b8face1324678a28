import fc from "fast-check";
import { expect, test } from "vitest";
import { largeNumberProblem, readJson, readJsonKeepingDigits } from "./json.js";

test.each([
  "9007199254740992",
  "-1311768467463790321",
  "1000000000000000000000",
  "1311768467463790321.0",
  "1.311768467463790321e18",
  "1e20",
  "1e400",
])("%s is kept as text, or refused by its field", (written) => {
  const json = `{"note":"\\"${written} \\\\","orders":[1,{"id":${written}}]}`;
  expect(readJsonKeepingDigits(json)).toEqual({ note: `"${written} \\`, orders: [1, { id: written }] });
  expect(readJson(json)).toEqual({ problem: expect.stringContaining("'orders.1.id' is a number past 2^53") });
  expect(largeNumberProblem(JSON.parse(json))).toContain("'orders.1.id'");
});

test.each(["9007199254740991", "6.02e23", "1.50E+300", "0.10000000000000001"])("%s is a number", (written) => {
  expect(readJson(written)).toEqual({ value: Number(written) });
});

test("what is not JSON stays so, though quotes would mend it", () => {
  expect(() => readJsonKeepingDigits("{1311768467463790321:1}")).toThrow(SyntaxError);
});

test("depth does not exhaust the stack", () => {
  expect(readJson(`${"[".repeat(50_000)}1311768467463790321${"]".repeat(50_000)}`)).toHaveProperty("problem");
});

test("every integer keeps its digits, whatever text is around it", () => {
  const text = fc.string({ unit: fc.constantFrom('"', "\\", "1311768467463790321", "e", " ", "\n") });
  fc.assert(
    fc.property(text, fc.bigInt({ min: -(2n ** 70n), max: 2n ** 70n }), (around, id) => {
      const quoted = JSON.stringify(around);
      const exact = Number.isSafeInteger(Number(id)) ? Number(id) : String(id);
      expect(readJsonKeepingDigits(`[${quoted},${id},${quoted}]`)).toEqual([around, exact, around]);
    }),
    { seed: 16 },
  );
});
