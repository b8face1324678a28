import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText, encodeText } from "./text-file.js";

test("any string comes back from a file unchanged, and a well-formed one is plain UTF-8", () => {
  const unit = fc.constantFrom("a", "\0", "\ufeff", "é", "\ud7ff", "\ud83d", "\ude00", "😀", "\ufffd");
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      expect(decodeText(encodeText(text))).toBe(text);
      expect(encodeText(text).equals(Buffer.from(text))).toBe(text.isWellFormed());
    }),
    { seed: 4, numRuns: 300 },
  );
});

test.each([[[0xff]], [[0xed, 0xa0]], [[0xe9, 0xed, 0xa0, 0x80]], [[0xed, 0xa0, 0x80, 0xe9]]])(
  "%j is not text",
  (bytes) => {
    expect(decodeText(Uint8Array.from(bytes))).toBeUndefined();
  },
);
