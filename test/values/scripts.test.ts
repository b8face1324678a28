import { expect, test } from "vitest";
import { recording, rig, START } from "../support/rig.js";

const workspaceWith = (body: string) =>
  rig({
    main: { states: { run: { ...START, type: "code", script: "scripts/run.js", tools: { allow: ["note_down"] } } } },
    "main/scripts/run.js": `export default async ({ tools, variables }) => {\n${body}\n}`,
  });

/** What the script handed to `note_down`, or else why its state failed. */
async function run(body: string, firing = {}) {
  const note_down = recording(() => '{"id":1311768467463790321,"n":1.5}');
  const { workflow } = await workspaceWith(body).open({ tools: { note_down, pay: recording() } });
  const { rejected } = await workflow.send("s", firing);
  return rejected ?? note_down.calls.at(-1)?.input;
}

test("an id in a tool's result goes through a script with all its digits", async () => {
  const passOn = "await tools.note_down(JSON.parse(await tools.note_down()))";
  expect(await run(passOn)).toEqual({ id: "1311768467463790321", n: 1.5 });
  const revive = "(key, value) => (key === 'n' ? 2 * value : value)";
  expect(await run(passOn.replace("()))", `(), ${revive}))`))).toEqual({ id: "1311768467463790321", n: 3 });
});

test.each([
  ["Number('1311768467463790321')", "'order.id' is a number past 2^53"],
  ["new Map([[1, 2]])", "'id' is a Map"],
  ["new Set([1])", "'id' is a Set"],
  ["tools.ls()", "'id' is a Promise"],
  ["Number('twelve')", "'id' is NaN"],
])("%s in an argument is refused", async (value, reason) => {
  expect(await run(`await tools.note_down({ order: { id: ${value} } })`)).toContain(reason);
});

test.each([
  ["Windows-1252", Buffer.from("name;city\nZoë;Köln\n", "latin1")],
  ["UTF-16", Buffer.from("\ufeffname,city\n", "utf16le")],
  ["UTF-16 with no mark", Buffer.from("name,city\n", "utf16le")],
  ["big-endian UTF-16 with no mark", Buffer.from("name,city\n", "utf16le").swap16()],
])("an upload in %s rejects, with the cause", async (_, content) => {
  const firing = { files: { list: { name: "list.csv", content } } };
  expect(await run("await tools.read_file({ file_path: variables.list })", firing)).toMatch(
    /list\.csv.*save it as UTF-8/,
  );
});

test.each([
  "(1234.5).toLocaleString('de-DE')",
  "(1234.5).toLocaleString(undefined, { style: 'percent' })",
  "10n.toLocaleString('de')",
  "[1].toLocaleString('de')",
  "new Date().toLocaleString('de')",
  "new Date().toLocaleDateString([], { timeZone: 'Asia/Tokyo' })",
  "new Date().toLocaleTimeString('de')",
  "'i'.toLocaleUpperCase('tr')",
  "'a10'.localeCompare('a9', undefined, { numeric: true })",
])("%s throws", async (expression) => {
  expect(await run(expression)).toMatch(/RangeError: \w+ takes no locale or options.*run\.js:2/);
});

test("without a locale those methods work", async () => {
  const body =
    "await tools.note_down({ all: [[1, 2].toLocaleString(), 'i'.toLocaleUpperCase(), 'a'.localeCompare('b')] })";
  expect(await run(body)).toEqual({ all: ["1,2", "I", -1] });
});

test("an error's cause and members are in the reason", async () => {
  const thrown = "new Error('no quote', { cause: new AggregateError([new Error('east is down'), { code: 7 }]) })";
  expect(await run(`throw ${thrown}`)).toMatch(/no quote.*east is down.*{"code":7}/);
});

test.each(["await tools.pay({})", "const { pay } = tools; await pay({})", "await tools['p' + 'ay']({})"])(
  "%s names the tool that the state lacks",
  async (body) => {
    expect(await run(body)).toMatch(/tools\.pay is not a function.*tools\.allow.*run\.js:2/);
  },
);

test("a missing tool is still undefined, its error can be caught, and other values may be called tools", async () => {
  const body = `let caught; try { throw tools.pay() } catch (error) { caught = error.message.slice(0, 9) }
    const mapped = ((tools) => tools.map(String))([1])
    tools.noteDown({ type: typeof tools.pay, optional: tools.pay?.() ?? null, has: "pay" in tools, caught, mapped })`;
  expect(await run(body)).toEqual({
    type: "undefined",
    optional: null,
    has: false,
    caught: "tools.pay",
    mapped: ["1"],
  });
});

test("validate warns of a call of a tool that the state lacks, unless the script looks first", async () => {
  const body = "tools.noteDown(); tools.read_file(); if (tools.mail) tools.mail();\n  tools.pay(); tools['note_dwn']()";
  const runtime = await workspaceWith(body).openRuntime({ tools: { note_down: recording(), pay: recording() } });
  expect(await runtime.validate("main")).toMatchObject([
    { severity: "warning", line: 3, column: 3, message: expect.stringContaining("'pay', which the state 'run' does") },
    { file: "workflows/main/scripts/run.js", message: expect.stringContaining("Did you mean 'note_down'?") },
  ]);
});
