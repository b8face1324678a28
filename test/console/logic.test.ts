// The console's pure parts. What it draws is tested in test/browser/.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { textOf } from "../../console/files/bytes.js";
import { formatRelative } from "../../console/format.js";
import { Timeline } from "../../console/timeline/rows.js";
import { hintOf, variableOf } from "../../console/workflows/form-values.js";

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
  test("reads back any number as it is typed", () => {
    fc.assert(
      fc.property(
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        (number) => variableOf({ name: "n", type: "number" }, String(number)) === number,
      ),
      { seed: 7 },
    );
  });

  test("leaves an empty field out, and a malformed number for the server to refuse", () => {
    expect(variableOf({ name: "n", type: "number" }, " ")).toBeUndefined();
    expect(variableOf({ name: "n", type: "number" }, "0x10")).toBe("0x10");
  });

  test("states an input's limits", () => {
    expect(hintOf({ name: "n", description: "How many.", minimum: 0, maximum: 5 })).toBe("How many. From 0 to 5.");
    expect(hintOf({ name: "n", description: "Metres", minimum: 1 })).toBe("Metres. At least 1.");
    expect(hintOf({ name: "n", minLength: 1 })).toBe("At least 1 character.");
  });
});

test("counts hours up to two days", () => {
  expect([47, 48, -30].map((hours) => formatRelative(hours * 3_600_000, 0))).toEqual([
    "in 47 hours",
    "in 2 days",
    "30 hours ago",
  ]);
});

test("a file is text with or without a byte order mark, and binary is not", () => {
  expect(textOf(Buffer.from("\uFEFFé\r\n"))).toBe("é\r\n");
  expect(textOf(Buffer.from("\uFEFFé", "utf16le"))).toBe("é");
  expect(textOf(Buffer.from([0x89, 0x50, 0x4e, 0x47]))).toBeUndefined();
});
