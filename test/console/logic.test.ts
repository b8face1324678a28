// The console's pure parts. What it draws is tested in test/browser/.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { textOf } from "../../console/files/bytes.js";
import { formatRelative } from "../../console/format.js";
import { Timeline } from "../../console/timeline/rows.js";
import { hintOf } from "../../console/ui/form-values.js";
import { readNumber } from "../../console/ui/typed-values.js";

function fold(events) {
  const timeline = new Timeline();
  for (const event of events) timeline.add({ state: "a", step: 1, ts: 0, ...event });
  return timeline;
}

describe("the timeline", () => {
  test("gives each call its own result, in whatever order the results come", () => {
    const ids = ["a", "b", "c", "d", "e"];
    fc.assert(
      fc.property(fc.shuffledSubarray(ids), (answered) => {
        const { rows } = fold([
          ...ids.map((callId) => ({ type: "tool-called", callId, tool: "look", args: {} })),
          ...answered.map((callId) => ({ type: "tool-result", callId, status: "ok", text: callId })),
        ]);
        expect(rows.map((row) => row.result?.text)).toEqual(ids.map((id) => (answered.includes(id) ? id : undefined)));
      }),
      { seed: 7 },
    );
  });

  test("drops a draft when the model is asked again, and when its answer is stored", () => {
    const retried = [
      { type: "agent-text-delta", text: "Lost" },
      { type: "model-retry", reason: "429" },
      { type: "agent-text-delta", text: "Hel" },
      { type: "agent-text-delta", text: "lo" },
    ];
    expect(fold(retried)).toMatchObject({ draft: "Hello", rows: [] });
    expect(fold([...retried, { type: "agent-text", text: "Hello" }])).toMatchObject({
      draft: undefined,
      rows: [{ text: "Hello" }],
    });
  });

  test("counts tokens and cost against the visit that spent them", () => {
    const usage = { type: "model-usage", inputTokens: 10, outputTokens: 1, costUsd: 0.5 };
    const enter = { type: "state-enter" };
    expect(fold([enter, usage, usage, enter, { type: "model-usage" }]).rows).toMatchObject([
      { tokens: 22, costUsd: 1 },
      { tokens: 0, costUsd: undefined },
    ]);
  });

  test("joins a move to the call that made it, and never to one that was blocked", () => {
    const call = { callId: "1", tool: "archmax_advance", args: {} };
    const move = { type: "advance", to: "b", kind: "agent" };
    expect(fold([{ type: "tool-called", ...call }, move]).rows).toMatchObject([{ effect: move }]);
    expect(fold([{ type: "tool-blocked", ...call }, move]).rows).toMatchObject([{ kind: "call" }, { kind: "line" }]);
  });
});

describe("the start form", () => {
  test.each([
    ["12,50", 12.5],
    ["-0,125", -0.125],
    ["1.250", 1.25],
    ["1,249.50", 1249.5],
    ["1 249,50", 1249.5],
    ["12,34,567.5", 1234567.5],
    ["1.000.000", 1e6],
    [".5", 0.5],
    ["2e3", 2000],
    ["１２", 12],
  ])("%s is read as %d", (typed, value) => {
    expect(readNumber(typed, "en")).toEqual({ value });
  });

  test.each([
    "1,250",
    "1,2,3",
    "1.2.3",
    "12 50",
    "€5",
    "-",
    "1e999",
    "1e-999",
    "9007199254740993",
    "0.12345678901234567891",
  ])("%s is questioned", (typed) => {
    expect(readNumber(typed, "en")).toHaveProperty("problem");
  });

  test("the remedy for a number in doubt is not in doubt itself", () => {
    expect(readNumber("1,250", "en")).toMatchObject({ problem: expect.stringContaining("Write 1250 or 1,25.") });
    expect(readNumber("1.125", "de")).toMatchObject({ problem: expect.stringContaining("Write 1125 or 1.1250.") });
  });

  test("a number as a locale writes it is never read as another", () => {
    const locales = fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "sv-SE", "pt-BR");
    const property = fc.property(
      locales,
      fc.integer(),
      fc.nat(4),
      fc.boolean(),
      (locale, digits, places, useGrouping) => {
        const value = digits / 10 ** places;
        const typed = value.toLocaleString(locale, { minimumFractionDigits: places, useGrouping });
        const reading = readNumber(typed, locale);
        if ("value" in reading) expect(reading.value).toBe(value);
        else expect(typed).toMatch(/^\D?\d{1,3}[.,]\d{3}$/);
      },
    );
    fc.assert(property, { seed: 19, numRuns: 500 });
  });

  test("states an input's limits", () => {
    expect(hintOf({ name: "n", description: "How many.", minimum: 0, maximum: 5 })).toBe("How many. From 0 to 5.");
    expect(hintOf({ name: "n", description: "Metres", minimum: 1 })).toBe("Metres. At least 1.");
    expect(hintOf({ name: "n", minLength: 1 })).toBe("At least 1 character.");
  });
});

test("a time is told in its two largest units", () => {
  expect([119, 120, -5, 47 * 60].map((minutes) => formatRelative(minutes * 60_000, 0))).toEqual([
    "in 1 hr 59 min",
    "in 2 hours",
    "5 minutes ago",
    "in 1 day 23 hr",
  ]);
});

test("a file is text with or without a byte order mark, and binary is not", () => {
  expect(textOf(Buffer.from("\uFEFFé\r\n"))).toBe("é\r\n");
  expect(textOf(Buffer.from("\uFEFFé", "utf16le"))).toBe("é");
  expect(textOf(Buffer.from([0x89, 0x50, 0x4e, 0x47]))).toBeUndefined();
});
