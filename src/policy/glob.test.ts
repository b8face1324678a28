import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { compileGlob, escapeGlob } from "./glob.js";

describe("compileGlob", () => {
  it.each([
    ["*.md", ["a.md", ".md", "a\nb.md"], ["a/b.md", "a.mdx", "a.md\n"]],
    ["a/**", ["a", "a/b", "a/.b/c", "a/\n"], ["ab", "b/a"]],
    ["**/x", ["x", "a/b/x"], ["ax"]],
    ["a/**/x", ["a/x", "a/b/c/x"], ["a/bx"]],
    ["a**x", ["ax", "a/b/x"], ["a/b"]],
    ["{a,b{c,}}/?", ["a/1", "bc/😀", "b/1"], ["c/1", "a//", "a/12"]],
    ["{a/**,**/b}", ["a", "a/c", "b", "c/b"], ["c"]],
    ["[a-c][!0-9]", ["ax"], ["dx", "a1", "a/"]],
    ["!a (1)+{x}[*", ["!a (1)+{x}[y"], ["b"]],
    ["\\**", ["*a"], ["aa"]],
  ])("%s", (glob, matching, others) => {
    expect([...matching, ...others].filter(compileGlob(glob))).toEqual(matching);
  });

  it("finishes on input that makes a backtracking matcher run for ever", () => {
    expect(compileGlob(`${"**a".repeat(40)}b`)("a".repeat(5000))).toBe(false);
    expect(compileGlob("{a,a}".repeat(100))("a".repeat(100))).toBe(true);
  });

  it("matches an escaped text and nothing else, also within an alternation", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab*?[]{},\\/!-\n😀"), maxLength: 5 });
    const property = fc.property(text, text, (value, other) => {
      const matches = compileGlob(`{${escapeGlob(value)},#}`);
      return matches(value) && matches(other) === (other === value);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
