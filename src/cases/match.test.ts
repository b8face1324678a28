import fc from "fast-check";
import { expect, it } from "vitest";
import { contains, literally, matchesPartly, matchesWholly, patternProblem } from "./match.js";

const slashed = fc.tuple(fc.string(), fc.constantFrom("", "i", "x", "gg", "path")).map(([a, b]) => `/${a}/${b}`);

it("matches any value with its literal form", () => {
  const value = fc.oneof(fc.jsonValue(), slashed, fc.array(slashed), fc.record({ path: slashed }));
  fc.assert(
    fc.property(value, (given) => matchesWholly(given, literally(given)) && matchesPartly(given, literally(given))),
    { seed: 1, numRuns: 500 },
  );
});

it("matches no other text with a literal form", () => {
  fc.assert(
    fc.property(slashed, fc.string({ minLength: 1 }), (text, more) => !matchesWholly(text + more, literally(text))),
    { seed: 1 },
  );
});

it("takes a path for text, and not for a pattern", () => {
  expect(patternProblem("/docs/intro")).toBeUndefined();
  expect(contains("see /docs/intro", "/docs/intro")).toBe(true);
  expect(contains("the docs", "/docs/intro")).toBe(false);
});

it("matches an accent however it is encoded", () => {
  expect(contains("Cr\u00e8me", "e\u0300")).toBe(true);
  expect(matchesWholly(["e\u0300", "e\u0300"], ["\u00e8", "/^\u00e8$/"])).toBe(true);
});

it("lets objects have more keys only in a partial match, and lists never", () => {
  expect(matchesPartly({ a: [{ b: 1, c: 2 }], d: 3 }, { a: [{ b: 1 }] })).toBe(true);
  expect(matchesWholly({ a: 1, d: 3 }, { a: 1 })).toBe(false);
  expect(matchesPartly([1, 2], [1])).toBe(false);
});
