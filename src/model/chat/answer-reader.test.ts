import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { chunk } from "../../../test/support/chat-server.js";
import { modelRequest } from "../../../test/support/model-request.js";
import { lostDigits } from "../../base/json.js";
import type { ModelAnswer } from "../port.js";
import { providerError } from "../provider-error.js";
import { AnswerReader } from "./answer-reader.js";

function read(...received: string[]): ModelAnswer {
  const reader = new AnswerReader(modelRequest(), undefined, (body) => providerError({ body }));
  for (const text of received) reader.feed(text);
  return reader.finish();
}

const event = (data: unknown) => `data: ${JSON.stringify(data)}\n\n`;
const stop = event(chunk({}, "stop"));

type Piece = [index: number | null, id: string, name: string, args: unknown];

function callsFrom(pieces: Piece[]): ModelAnswer["calls"] {
  const entries = pieces.map(([index, id, name, args]) => ({ index, id, function: { name, arguments: args } }));
  return read(...entries.map((entry) => event(chunk({ tool_calls: [entry] }))), stop).calls;
}

describe("tool calls", () => {
  const [one, two] = ['{"n":1}', '{"n":2}'];
  const [start, rest] = ['{"n"', ":1}"];
  const first = `count${one}`;
  const both = `count${one} count${two}`;

  // biome-ignore format: one stream to a line
  test.each<[string, Piece[], string]>([
    ["interleaved by index", [[0, "a", "count", start], [1, "b", "count", two], [0, "", "", rest]], both],
    ["interleaved by id", [[0, "a", "count", start], [0, "b", "count", two], [0, "a", "", rest]], both],
    ["with no index or id", [[null, "", "count", start], [null, "", "", rest], [null, "", "count", two]], both],
    ["with one index and one id", [[0, "a", "count", one], [0, "a", "count", two]], both],
    ["with one id and two indexes", [[0, "a", "count", one], [1, "a", "count", one]], `${first} ${first}`],
    ["with headers apart", [[0, "", "count", ""], [0, "", "", one], [0, "", "count", ""], [0, "", "", two]], both],
    ["with no arguments", [[null, "", "count", ""], [null, "", "list", null]], "count{} list{}"],
    ["with the name repeated", [[0, "a", "count", start], [0, "a", "count", rest], [0, "a", "count", ""]], first],
    ["with the name split", [[0, "a", "co", ""], [0, "", "unt", ""], [0, "", "", one]], first],
    ["with the name last", [[0, "a", "", one], [0, "", "count", ""]], first],
    ["with an id for each piece", [[0, "a", "count", ""], [0, "b", "", start], [0, "c", "", rest]], first],
    ["with an index for each piece", [[0, "a", "count", ""], [1, "", "", start], [2, "", "", rest]], first],
    ["sent again at the end", [[0, "a", "count", start], [0, "", "", rest], [0, "a", "count", one]], first],
    ["with cumulative arguments", [[0, "a", "count", start], [0, "", "", one]], first],
    ["between placeholders", [[0, "a", "count", "{}"], [0, "", "", one], [0, "", "", "{}"]], first],
    ["with a placeholder under a repeated name", [[0, "a", "count", "{}"], [0, "a", "count", one]], first],
    ["with arguments as objects", [[0, "a", "count", { n: 1 }], [1, "b", "count", { n: 2 }]], both],
    ["followed by an empty entry", [[0, "a", "count", one], [1, "", "", ""]], first],
  ])("%s", (_, pieces, expected) => {
    expect(callsFrom(pieces).map((call) => call.malformed ?? call.name + JSON.stringify(call.args)).join(" ")).toBe(expected);
  });

  const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;

  test.each([['{"n":'], ["[1]"], ['"{}"'], [[1]], [7], [nested(101)], [JSON.parse(nested(101))], [nested(100_000)]])(
    "are malformed for unusable arguments %#",
    (args) => {
      expect(callsFrom([[0, "a", "count", args]])).toEqual([
        { name: "count", args: {}, malformed: expect.any(String) },
      ]);
    },
  );

  test("may say null for no arguments, but only to a tool that takes none", () => {
    expect(callsFrom([[0, "a", "count", "null"]])).toEqual([{ name: "count", args: {} }]);
    const tools = [{ name: "count", description: "", parameters: { properties: { n: {} } } }];
    const reader = new AnswerReader(modelRequest({ tools }), undefined, (body) => providerError({ body }));
    reader.feed(event(chunk({ tool_calls: [{ function: { name: "count", arguments: "null" } }] }, "stop")));
    expect(reader.finish().calls[0]?.malformed).toContain("not a JSON object");
  });

  test("may nest up to the limit", () => {
    expect(callsFrom([[0, "a", "count", nested(100)]])[0]?.malformed).toBeUndefined();
  });

  test("keep their arguments however they are split, with or without indexes, ids and repeated names", () => {
    const args = fc.dictionary(fc.constantFrom("a", "b"), fc.jsonValue({ maxDepth: 2 }), { minKeys: 1 });
    const texts = fc.array(
      args.map((value) => JSON.stringify(value)).filter((text) => !lostDigits(text)),
      { minLength: 1, maxLength: 3 },
    );
    const flags = fc.record({ indexed: fc.boolean(), identified: fc.boolean(), renamed: fc.boolean() });
    const property = fc.property(texts, fc.integer({ min: 1, max: 9 }), flags, (sent, size, style) => {
      const pieces = sent.flatMap((text, call) =>
        (text.match(new RegExp(`.{1,${size}}`, "gs")) ?? []).map(
          (part, position): Piece => [
            style.indexed ? call : null,
            style.identified && position === 0 ? `id${call}` : "",
            style.renamed || position === 0 ? "count" : "",
            part,
          ],
        ),
      );
      expect(callsFrom(pieces).map((call) => JSON.stringify(call.args))).toEqual(sent);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("text", () => {
  test("survives a byte order mark, comments, CRLF, pings and any split", () => {
    const stream = `\ufeff: hi\n\nevent: ping\ndata: {}\n\n${event(chunk({ content: "é😀" }))}${stop}`;
    expect(read(...stream.replaceAll("\n", "\r\n").trimEnd()).text).toBe("é😀");
  });

  test("is read from parts and refusals, but not from thinking", () => {
    const content = [
      { type: "thinking", text: "Hm." },
      { type: "text", text: "No" },
    ];
    expect(read(event(chunk({ content })), event(chunk({ content: null, refusal: "pe." })), stop).text).toBe("Nope.");
  });

  test("is read from one JSON document", () => {
    expect(read("\n\n", JSON.stringify({ choices: [{ message: { content: "Hi." } }] })).text).toBe("Hi.");
  });

  test("is not doubled by a closing copy of the message", () => {
    const closing = { choices: [{ message: { content: "Hi." }, finish_reason: "stop" }] };
    expect(read(event(chunk({ content: "Hi." })), event(closing)).text).toBe("Hi.");
  });

  test.each(["length", "content_filter", "MAX_TOKENS"])("is cut by the finish reason %s", (reason) => {
    expect(read(event(chunk({ content: "Ha" }, reason)), stop).cut).toBe(true);
  });

  test("that goes on after a finish reason needs another, or [DONE]", () => {
    const both = [event(chunk({ content: "One" }, "stop")), event(chunk({ content: " two" }))];
    expect([read(...both, stop).text, read(...both, "data: [DONE]\n\n").text]).toEqual(["One two", "One two"]);
    expect(() => read(...both)).toThrow("before it was finished");
  });

  test("gives way to an error sent as a field of its own", () => {
    const error = 'error: {"code":400,"message":"the request exceeds the available context size"}\n\n';
    expect(() => read(error, "data: [DONE]\n\n")).toThrow(expect.objectContaining({ fault: "overflow" }));
  });

  test("is void if a part of it cannot be read", () => {
    expect(() => read('data: {"choices":[{"del\n\n', stop)).toThrow("not valid JSON");
  });
});

describe("usage", () => {
  const counts = (...reports: unknown[]) =>
    Object.values(read(stop, ...reports.map((usage) => event({ usage }))).usage ?? {});
  const base = { prompt_tokens: 100, completion_tokens: 10 };

  test("is counted once", () => {
    expect(counts({ ...base, completion_tokens: 4 }, base, base, null, { prompt_tokens: 0 })).toEqual([100, 10, 0, 0]);
  });

  test("counts as output the reasoning that only the total holds", () => {
    expect(counts({ ...base, total_tokens: 150 })).toEqual([100, 50, 0, 0]);
  });

  test("is unknown when absent or all zeros", () => {
    expect([counts(), counts({}), counts({ prompt_tokens: 0, completion_tokens: 0 })]).toEqual([[], [], []]);
  });

  test.each([
    [{ ...base, prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 } }, 30],
    [{ ...base, prompt_cache_hit_tokens: 60 }, 0],
    [{ ...base, cache_read_input_tokens: 60, cache_creation_input_tokens: 30 }, 30],
    [{ ...base, prompt_tokens: 10, cache_read_input_tokens: 60, cache_creation_input_tokens: 30 }, 30],
    [{ input_tokens: 40, output_tokens: 10, cache_read_input_tokens: 60 }, 0],
  ])("includes the cached tokens of %j", (report, written) => {
    expect(counts(report)).toEqual([100, 10, 60, written]);
  });
});
