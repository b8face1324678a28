import { once } from "node:events";
import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import * as mini from "zod/mini";
import { calling, chat, failureOf, rig, scripted } from "../support/rig.js";

/** What the model is answered when it makes each call of `tool`. */
async function answersOf(tool: string, options: object, ...inputs: object[]) {
  const model = scripted({ talk: [...inputs.map((input) => calling(tool, input)), { say: "Done." }] });
  const { workflow } = await rig({ main: chat([tool]) }).open({ model, ...options });
  await workflow.send("s", { message: "Go." });
  return model.requests.slice(1).map(({ messages }) => messages.at(-1).text);
}

const hostTool = (handler, inputSchema: object = { type: "object" }) => ({
  tools: { t: { description: "d", inputSchema, handler } },
});
const answerTo = async (handler) => (await answersOf("t", hostTool(handler), {}))[0];

describe("a host tool", () => {
  class Secretive {
    #held = "x";
    get held() {
      return this.#held;
    }
  }
  const declined = Object.assign(new Error("declined", { cause: "no funds" }), { code: 51, request: { key: "k" } });
  const loop = new Map();
  loop.set("self", loop);

  test.each([
    ["a Map", { holds: new Map([["A-7", new Set(["fraud"])]]) }, '{"holds":{"A-7":["fraud"]}}'],
    ["a Map of other keys", new Map([[1, 2n ** 64n]]), '[[1,"18446744073709551616"]]'],
    ["an Error", { error: declined }, '{"error":{"name":"Error","code":51,"message":"declined: no funds"}}'],
    ["a Response", new Response('{"id":1311768467463790321}'), '{"id":1311768467463790321}'],
    ["a failed Response", new Response("Gone.", { status: 410 }), "Error: 't' ran, and got HTTP 410: Gone."],
    [
      "others",
      [new URLSearchParams("a=1&a=2"), Uint8Array.of(7), /a/, Number.NaN],
      '[[["a","1"],["a","2"]],[7],"/a/","NaN"]',
    ],
    ["a Date", [new Date(0), {}], '["1970-01-01T00:00:00.000Z",{}]'],
  ])("gives the contents of %s", async (_, result, answer) => {
    expect(await answerTo(() => result)).toBe(answer);
  });

  test.each([
    [{ reply: new Response("x") }, "'reply' is a Response"],
    [{ order: Promise.resolve(1) }, "'order' is a Promise"],
    [new Secretive(), "it is a Secretive"],
    [new Map().keys(), "it is a"],
    [new Response(Uint8Array.of(0xff)), "cannot be read as text"],
    [loop, "cannot be written as JSON"],
  ])("gives an error answer for what cannot be read: %#", async (result, reason) => {
    expect(await answerTo(() => result)).toMatch(new RegExp(`^Error: 't' ran, .*${reason}`));
  });

  test.each([
    [{ code: "card_declined" }, 'Error: {"code":"card_declined"}'],
    [new AggregateError([new Error("v4"), new Error("v6")]), "Error: v4; v6"],
    [new Error("fetch failed", { cause: new Error("refused") }), "Error: fetch failed: refused"],
    [Object.create(null), "Error: It failed, and gave no reason that can be read."],
  ])("gives the reason in what it throws: %#", async (thrown, answer) => {
    expect(await answerTo(() => Promise.reject(thrown))).toBe(answer);
  });

  test("is held to a pattern that is illegal under the u flag", async () => {
    const schema = { type: "object", properties: { phone: { type: "string", pattern: "^\\d{3}\\-\\d{4}$" } } };
    const answers = await answersOf(
      "t",
      hostTool(() => "dialled", schema),
      { phone: "555-0100" },
      { phone: "555" },
    );
    expect(answers).toEqual(["dialled", expect.stringContaining("'phone'")]);
  });

  test.each([z, mini])("gets the Date and the BigInt that its schema makes", async (zod) => {
    const schema = zod.object({ when: zod.coerce.date(), id: zod.coerce.bigint() });
    const tool = hostTool(({ when, id }) => `${when.getUTCFullYear()} ${id + 1n}`, schema);
    const answers = await answersOf(
      "t",
      tool,
      { when: "2027-03-01", id: "1311768467463790321" },
      { when: "soon", id: "1" },
    );
    expect(answers).toEqual(["2027 1311768467463790322", expect.stringContaining("'when'")]);
  });

  test("is denied a date by its value, and not for being an object", async () => {
    const { tools } = hostTool(() => "booked", z.object({ when: z.coerce.date() }));
    const main = chat(["t"], { tools: { forbid_always: [{ tool: "t", args: { when: ["2020-*"] } }] } });
    const model = scripted({
      talk: [calling("t", { when: "2027-03-01" }), calling("t", { when: "2020/3/5" }), { say: "Done." }],
    });
    await (await rig({ main }).open({ model, tools })).workflow.send("s", { message: "Go." });
    const answers = model.requests.slice(1).map(({ messages }) => messages.at(-1).text);
    expect(answers).toEqual(["booked", expect.stringContaining("BLOCKED")]);
  });

  test("does not load with a type that no argument could have", async () => {
    const opening = answersOf("t", hostTool(String, z.object({ when: z.date() })));
    await expect(opening).rejects.toThrow("z.date() at 'when'. Use z.coerce.date().");
  });
});

describe("an MCP tool", () => {
  /** A server whose one tool answers with the JSON text `result`, byte for byte. */
  async function serving(result: string, tool = {}) {
    const logins = new Set();
    const results = {
      initialize:
        '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"m","version":"1"}}',
      "tools/list": JSON.stringify({ tools: [{ name: "t", inputSchema: { type: "object" }, ...tool }] }),
      "tools/call": result,
    };
    const server = createServer(async (request, response) => {
      logins.add(request.headers.authorization);
      const { id, method } = JSON.parse((await bodyOf(request)) || "{}");
      if (id === undefined) return response.writeHead(request.method === "POST" ? 202 : 405).end();
      const rest = results[method] ? `"result":${results[method]}` : '"error":{"code":-32601,"message":"No."}';
      response.writeHead(200, { "content-type": "application/json" });
      response.end(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${rest}}`);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const stop = () => void server.close().closeAllConnections();
    onTestFinished(stop);
    return { url: `http://127.0.0.1:${server.address().port}/mcp`, logins, stop };
  }

  const answerAt = async (url: string) => (await answersOf("m__t", { mcpServers: { m: { url } } }, {}))[0];
  const result = (texts: string[], structured: string, more = "") =>
    `{"content":${JSON.stringify(texts.map((text) => ({ type: "text", text })))},"structuredContent":${structured}${more}}`;
  const ID = "1311768467463790321";

  test.each([
    ["text and metadata", result(["Ask a manager."], '{"lines":1}'), '{"mcp_text":"Ask a manager.","lines":1}'],
    ["the same JSON twice", result(['{ "b": 2, "a": 1 }'], '{"a":1,"b":2}'), '{"a":1,"b":2}'],
    ["text around the JSON", result(['Found: {"a":1}'], '{"a":1}'), '{"mcp_text":"Found:","a":1}'],
    ["a wrapped text", result(["Hello."], '{"result":"Hello."}'), '{"result":"Hello."}'],
    ["a wrapped list", result(['{ "a": 1 }', "b"], '{"result":[{"a":1},"b"]}'), '{"result":[{"a":1},"b"]}'],
    [
      "an error with both",
      result(["Closed."], '{"retry":5}', ',"isError":true'),
      'Error: {"mcp_text":"Closed.","retry":5}',
    ],
    ["a long id", result([`{"id": ${ID}}`], `{"id":${ID}}`), `{"id":"${ID}"}`],
    ["a wrapped long id", result([ID], `{"result":${ID}}`), `{"result":"${ID}"}`],
    ["a long id with no text", result([], `{"id":${ID}}`), expect.stringMatching(/^Error: The tool ran, but 'id'/)],
  ])("answers %s", async (_, sent, answer) => {
    expect(await answerAt((await serving(sent)).url)).toEqual(answer);
  });

  test("names an image's file, also where structured content repeats its bytes", async () => {
    const content = [{ type: "image", mimeType: "image/png", data: "AAEC".repeat(3_000) }];
    const answer = await answerAt((await serving(JSON.stringify({ content, structuredContent: { content } }))).url);
    expect([answer.includes("AAEC"), answer.match(/saved as scratchpad\/mcp/g)?.length]).toEqual([false, 1]);
  });

  test("has its result held to a pattern that is illegal under the u flag", async () => {
    const outputSchema = { type: "object", properties: { phone: { type: "string", pattern: "^\\d+\\-\\d+$" } } };
    const answerFor = async (phone: string) => answerAt((await serving(result([], phone), { outputSchema })).url);
    expect(await answerFor('{"phone":"555-0100"}')).toBe('{"phone":"555-0100"}');
    expect(await answerFor('{"phone":"none"}')).toMatch(/^Error: .*pattern/);
  });

  test("logs in with the password in its URL, and never prints it", async () => {
    const { url, logins, stop } = await serving(result(["In."], "{}"));
    const withPassword = url.replace("//", "//ann:hunter%402@");
    expect(await answerAt(withPassword)).toContain("In.");
    expect([...logins]).toEqual([`Basic ${btoa("ann:hunter@2")}`]);
    stop();
    const { message } = await failureOf(answerAt(withPassword));
    expect([message.includes("could not be reached"), message.includes("hunter")]).toEqual([true, false]);
  });
});
