import fc from "fast-check";
import { expect, test } from "vitest";
import { scopeOf, variablesOf } from "../../test/support/scope.js";
import { judge } from "./judge.js";
import { denialsFor } from "./surface.js";

const bounded = (bounds: object) => ({ tool: "mail", bounds: { amount: bounds } });
const granting = (bounds: object) => scopeOf({ allow: [bounded(bounds)] });
const denying = (bounds: object) => scopeOf({ allow: ["mail"], forbid: [bounded(bounds)] });
const verdict = (scope, args: object, variables = {}) => judge(scope, { tool: "mail", args }, variablesOf(variables));

test("bounds are inclusive, in a grant as in a denial", () => {
  const small = fc.integer({ min: -3, max: 3 });
  fc.assert(
    fc.property(small, small, small, (minimum, maximum, amount) => {
      const within = minimum <= amount && amount <= maximum;
      expect(verdict(granting({ minimum, maximum }), { amount }).allowed).toBe(within);
      expect(verdict(denying({ minimum, maximum: "${{most}}" }), { amount }, { most: maximum }).allowed).toBe(!within);
    }),
    { seed: 15 },
  );
});

test.each([{}, { amount: "5" }, { amount: null }, { amount: [5] }, { amount: true }])("%j fails closed", (args) => {
  expect(verdict(granting({ maximum: 10 }), args)).toMatchObject({ rule: "tool.arguments" });
  expect(verdict(denying({ minimum: 100 }), args)).toMatchObject({ rule: "tool.forbidden" });
});

test.each([{}, { cap: "10" }])("a bound that is unset or no number fails the state: %j", (variables) => {
  for (const scope of [granting({ maximum: "${{cap}}" }), denying({ minimum: "${{cap}}" })]) {
    expect(verdict(scope, { amount: 1 }, variables)).toMatchObject({ rule: "guard.unresolved", fatal: true });
  }
});

test("a child inherits a bound with its caller's value", () => {
  const forbid = [{ ...bounded({ minimum: "${{cap}}" }), field: "tools" }];
  const inherited = denialsFor(scopeOf({ machine: { tools: { forbid } } }), variablesOf({ cap: 10 }));
  const child = scopeOf({ allow: ["mail"], inherited });
  expect([9, 10].map((amount) => verdict(child, { amount }, { cap: 99 }).allowed)).toEqual([true, false]);
});
