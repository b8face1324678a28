import fc from "fast-check";
import { expect, test } from "vitest";
import { parseDuration, parseInstant } from "./duration.js";
import { parseTemplate, parseValuePath, valueAt } from "./references.js";
import { nearest } from "./suggest.js";

test("a template splits into text and references", () => {
  expect(parseTemplate("to ${{ a.b.-1 }}$${{c}}${{d}}")).toEqual([
    "to ",
    { name: "a", path: ["b", "-1"], source: "${{ a.b.-1 }}" },
    "${{c}}",
    { name: "d", path: [], source: "${{d}}" },
  ]);
  for (const text of ["${{a", "${{}}", "${{A}}", "${{a..b}}"]) expect(parseTemplate(text)).toHaveProperty("problem");
});

test("any text, once escaped, is read back as itself", () => {
  const text = fc.string({ unit: fc.constantFrom("$", "{", "}", "${{", "a"), minLength: 1 });
  fc.assert(
    fc.property(text, (written) => {
      expect(parseTemplate(written.replaceAll("${{", () => "$${{"))).toEqual([written]);
    }),
    { seed: 1 },
  );
});

test("a path follows own members only", () => {
  const root = { list: [{ id: 1 }, { id: 2 }], text: "abc" };
  const at = (path: string) => valueAt(root, parseValuePath(path) ?? []);
  expect(["list.0.id", "list.-1.id"].map(at)).toEqual([1, 2]);
  for (const path of ["list.2", "list.-3", "list.length", "text.0", "constructor", "__proto__"])
    expect(at(path)).toBeUndefined();
});

test("durations and instants are read strictly", () => {
  expect(["30m", "1.5h", "2d", "2", "-1d", "1y"].map(parseDuration)).toEqual([
    1.8e6,
    5.4e6,
    1.728e8,
    undefined,
    undefined,
    undefined,
  ]);
  expect(parseInstant("2028-02-29T01:00:00+01:00")).toBe(Date.UTC(2028, 1, 29));
  for (const text of ["2027-02-29T00:00:00Z", "2027-01-01T00:00:00", "2027-01-01T24:00:00Z"])
    expect(parseInstant(text)).toBeUndefined();
});

test("a near miss is named, and a far one is not", () => {
  const keys = ["to", "type", "title", "transitions", "on_error"];
  const typed = ["transtions", "Title", "onError", "tpye", "banana", "x"];
  expect(typed.map((name) => nearest(name, keys))).toEqual([
    "transitions",
    "title",
    "on_error",
    "type",
    undefined,
    undefined,
  ]);
});
