import fc from "fast-check";
import { expect, test } from "vitest";
import { withUnicodePatterns } from "./schema-patterns.js";

const mended = (pattern: string) => new RegExp(withUnicodePatterns({ pattern }).pattern, "u");

test("a mended pattern matches what the written one does without the flag", () => {
  const atoms = String.raw`a \- \_ \@ \: \# \. \\ \d { } ] {x} [\w-.] [.-\d] [a\-z] [^\_\]] [\@-\_] (a|\')`.split(" ");
  const piece = fc.tuple(fc.constantFrom(...atoms), fc.constantFrom("", "+", "?", "{1,2}")).map((two) => two.join(""));
  const pattern = fc.array(piece, { minLength: 1, maxLength: 2 }).map((pieces) => `^${pieces.join("")}$`);
  const characters = [..."ab-_@:#.\\1{}]x'A"];
  const texts = ["", ...characters].flatMap((first) => characters.map((second) => first + second));
  fc.assert(
    fc.property(pattern, (written) => {
      const [plain, unicode] = [new RegExp(written), mended(written)];
      expect(texts.filter((text) => unicode.test(text))).toEqual(texts.filter((text) => plain.test(text)));
    }),
    { seed: 16, numRuns: 300 },
  );
});

test("a Unicode property keeps its meaning beside an illegal escape", () => {
  expect(mended(String.raw`^[\p{L}\']+\-\p{Lu}$`).test("d'été-É")).toBe(true);
});

test("patterns are found under any name, and data is left alone", () => {
  const [written, legal] = [{ pattern: "\\_" }, { pattern: "_" }];
  const schema = (inner: typeof written) => ({
    properties: { pattern: inner, default: { anyOf: [inner] } },
    patternProperties: { [inner.pattern]: inner },
    const: written,
  });
  expect(withUnicodePatterns(schema(written))).toEqual(schema(legal));
});
