import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { build } from "esbuild";
import fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { createSandbox } from "./pool.js";
import type { Evaluation, EvaluationResult, Sandbox, SandboxLimits, ScriptAnswer, ScriptCall } from "./port.js";
import { Scheduler } from "./scheduler.js";

type Overrides = Partial<Omit<Evaluation, "limits">> & { limits?: Partial<SandboxLimits>; sandbox?: Sandbox };

const shared = createSandbox(new Scheduler({ workers: 1 }));
afterAll(() => shared.close());

/** A built-in that runs for hours without once asking whether it should stop. */
const DEAF_BUILT_IN = "'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b');";

const answer = (text: string): ScriptAnswer => ({ ok: true, text });

function run(source: string, { sandbox = shared, limits, ...rest }: Overrides = {}): Promise<EvaluationResult> {
  return sandbox.evaluate({
    mode: { kind: "state" },
    file: "scripts/a.js",
    source,
    args: {},
    tools: ["echo"],
    limits: { timeoutMs: 50_000, memoryLimitBytes: 2 ** 26, maxPtcCalls: 256, maxResultChars: 4e6, ...limits },
    seed: 1,
    clock: [],
    clockOffsetMs: 0,
    call: async ({ args }) => answer(JSON.stringify(args)),
    signal: new AbortController().signal,
    ...rest,
  });
}

let replCount = 0;
function openRepl(base: Overrides = {}): typeof run {
  const mode = { kind: "repl", key: `repl-${replCount++}` } as const;
  return (source, overrides) => run(source, { mode, ...base, ...overrides });
}

/** A `call` that records its calls and answers only when told to. */
function heldCalls(): {
  call: Evaluation["call"];
  calls: ScriptCall[];
  release: ((text: string) => void)[];
  reach(count: number): Promise<void>;
} {
  const calls: ScriptCall[] = [];
  const release: ((text: string) => void)[] = [];
  return {
    calls,
    release,
    call: (call) => {
      calls.push(call);
      return new Promise((resolve) => release.push((text) => resolve(answer(text))));
    },
    reach: (count) => expect.poll(() => calls.length, { timeout: 50_000, interval: 5 }).toBe(count),
  };
}

describe("a script", () => {
  it("gets its arguments, and its tools under both spellings", async () => {
    const source = `export default async ({ state, tools }) => {
      console.log(state, args, Object.keys(tools), tools.readFile === tools.read_file, typeof tools.toString);
      console.log(await tools["archmax_workflow_enrich-order"](), await tools.getOrder(), await tools.get_order());
      console.log(typeof process, typeof fetch, typeof setTimeout, typeof veto);
    }`;
    const tools = ["read_file", "archmax_workflow_enrich-order", "get_order", "getOrder"];
    const call = async ({ tool, args }: ScriptCall) => answer(tool + JSON.stringify(args));
    expect(await run(source, { args: { state: "a" }, tools, call })).toEqual({
      fresh: true,
      output: [
        'a {"state":"a"} ["readFile","archmaxWorkflowEnrichOrder","get_order","getOrder"] true undefined',
        "archmax_workflow_enrich-order{} getOrder{} get_order{}",
        "undefined undefined undefined undefined",
      ],
    });
  });

  it.each([
    'import { defineCodeState as define } from "@archmax-ai/harness/sandbox"\nexport default define(() => log())',
    'export default all.defineCodeState(() => log());\nimport * as all from "archmax-runtime/sandbox";',
    "export const a = 1; export class B {}; export default async function () { log() }\n[1].length",
    "export default function main() { later() }\nconst later = log;",
    "const main = () => log(); export { main as default, main };",
    "export default ( // why\n (() => log()) );",
    "#!/usr/bin/env node\nawait tools.echo(); log();",
    "\uFEFFimport 'archmax-runtime/sandbox';\r\nlog();\r\n",
    "async function main() { await tools.echo(); log() }\nmain();",
  ])("runs in the form %j", async (source) => {
    const whole = `${source}\nfunction log() { console.log("ran") } // end`;
    expect(await run(whole)).toEqual({ output: ["ran"], fresh: true });
    expect(await openRepl()(whole)).toMatchObject({ output: ["ran"] });
  });

  it.each([
    [
      'import {\n  defineHook,\n} from "archmax-runtime/sandbox";\nthrow new Error("boom");',
      /^Error: boom \(scripts\/a.js:4\)$/,
    ],
    ["export default\n() => {\n  null.x;\n}", /^TypeError.*a.js:3\)$/],
    ["\nawait tools.echo();", /^Error: BLOCKED \(scripts\/a.js:2\)$/],
    ["\n\nJSON.parse('{');", /^SyntaxError.*a.js:3\)$/],
    ["\nconst = 1;", /a.js:2\)$/],
    ['import fs from "node:fs";', /node:fs.*a.js:1\)$/],
    ["try {\nthrow{ code: 7 }\n} catch (error) { throw(0, error) }", /^Uncaught {"code":7} \(scripts\/a.js:2\)$/],
    ["export default () => {\n\nthrow 'no' }", /^Uncaught no \(scripts\/a.js:3\)$/],
    ["export default 3;", /not a function/],
    ["const f = () => f() + 1;\nf();", /call stack.*a.js:1\)$/],
    ["await new Promise(() => {});", /never settle/],
  ])("reports the failure of %j", async (source, error) => {
    expect((await run(source, { call: async () => ({ ok: false, text: "BLOCKED" }) })).error).toMatch(error);
  });

  it.each([
    ["export default () => ok();", { verdict: "ok" }],
    [
      'import { veto as no } from "archmax-runtime/sandbox"; export default () => no("x");',
      { verdict: "veto", reason: "x" },
    ],
    ["export default async () => correct(await tools.echo());", { verdict: "correct", reason: "{}" }],
    ["export default () => true;", undefined],
    ["export default () => ({ verdict: 'fine' });", undefined],
  ])("gives the verdict of the hook %j", async (source, verdict) => {
    expect(await run(source, { mode: { kind: "hook" } })).toEqual({ verdict, output: [], fresh: true });
  });

  it("logs values readably, and says where the output was cut", async () => {
    const { output } = await run(`const loop = {}; loop.loop = loop;
      console.warn(null, undefined, 1n, new Set([1]), new TypeError("t")); console.debug(loop);
      for (let n = 0; n < 5000; n++) console.info(n);`);
    expect(output.slice(0, 2)).toEqual(["null undefined 1 [1] TypeError: t", expect.stringContaining("circular")]);
    expect(output.slice(999)).toEqual(["997", expect.stringContaining("output cut")]);
    const long = await run("console.error('x'.repeat(1e6)); await tools.echo(); console.log('more')");
    expect(long.output).toEqual(["x".repeat(100_000), expect.stringContaining("output cut")]);
  });

  it("passes any string through unchanged", async () => {
    const unit = fc.constantFrom("\0", "\ud800", "\udc00", "\uFEFF", "😀", "é", "\\", '"', "[", "\u2028", "a");
    const source = "const got = await tools.echo({ text: args.text }); console.log(got); got";
    const property = fc.asyncProperty(fc.string({ unit }), async (text) => {
      const call = async ({ args }: ScriptCall) => answer((args as { text: string }).text);
      expect(await openRepl()(source, { args: { text }, call })).toMatchObject({ value: text, output: [text] });
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it("has an argument that is cyclic or too deep rejected", async () => {
    const { output } =
      await run(`const nest = (depth) => { let value = 1; while (depth--) value = [value]; return value };
      const loop = []; loop.push(loop);
      for (const value of [nest(100), nest(101), nest(50000), loop, () => {}])
        console.log(await tools.echo(value).then(() => "sent", (error) => error.message));`);
    const noJson = expect.stringContaining("no JSON form");
    expect(output).toEqual(["sent", expect.stringContaining("100 levels"), noJson, noJson, noJson]);
  });

  it("leaves nothing for the next one", async () => {
    await run("globalThis.left = Array.prototype.left = 1; const kept = 1; JSON.parse = null; await tools.echo();");
    const { output } = await run("console.log(typeof left, [].left, typeof kept, typeof JSON.parse)");
    expect(output).toEqual(["undefined undefined undefined function"]);
  });

  it("has made the calls that it did not wait for", async () => {
    const held = heldCalls();
    const result = await run("tools.echo(1); tools.echo(2).then(() => tools.echo(3)); throw new Error('x')", held);
    expect([result.error, held.calls.map((call) => call.args)]).toEqual(["Error: x (scripts/a.js:1)", [1, 2]]);
  });

  it("fails when a call cannot be made", async () => {
    const call = () => Promise.reject(new Error("disk full"));
    expect((await run("try { await tools.echo() } catch {}", { call })).error).toContain("disk full");
  });
});

describe("limits", () => {
  it.each<[keyof SandboxLimits, number, string]>([
    ["timeoutMs", 300, "for (;;) try { for (;;); } catch {}"],
    ["timeoutMs", 300, "for (;;) await 0;"],
    ["timeoutMs", 300, "await tools.echo();"],
    ["timeoutMs", 300, DEAF_BUILT_IN],
    ["memoryLimitBytes", 2 ** 26, "const all = []; while (all.length < 300) all.push(new Uint8Array(1e6));"],
    ["memoryLimitBytes", 2 ** 21, "await 0; let list; for (;;) try { list = { list } } catch {}"],
    ["memoryLimitBytes", 2 ** 21, "const text = 'x'.repeat(2e5); for (let n = 0; n < 20; n++) tools.echo(text);"],
    ["memoryLimitBytes", 2 ** 26, "let text = 'x'; for (;;) text += text;"],
    ["maxPtcCalls", 3, "for (;;) tools.echo().catch(() => {});"],
  ])("%s of %i stops %j and keeps its output", async (setting, value, source) => {
    const result = await run(`console.log("before"); ${source}`, { limits: { [setting]: value }, ...heldCalls() });
    expect(result).toMatchObject({
      error: expect.stringContaining(`settings.${setting} (${value}`),
      output: ["before"],
    });
  });

  it("allows exactly maxPtcCalls calls", async () => {
    let count = 0;
    const call = async () => answer(String(++count));
    const { output } = await run("for (;;) console.log(await tools.echo())", { limits: { maxPtcCalls: 2 }, call });
    expect([output, count]).toEqual([["1", "2"], 2]);
  });

  it("holds answers and values to maxResultChars", async () => {
    const repl = openRepl({ limits: { maxResultChars: 100 } });
    expect((await repl("await tools.echo('x'.repeat(98))")).value).toHaveLength(100);
    expect((await repl("await tools.echo('x'.repeat(99)).catch((e) => e.message)")).value).toContain("maxResultChars");
    expect((await repl("'x'.repeat(101)")).error).toContain("maxResultChars");
  });

  it("collects cyclic garbage before the memory limit", async () => {
    const source = "const live = new Uint8Array(12e6); for (let n = 0; n < 2e5; n++) { const a = {}; a.a = a; }";
    expect((await run(source, { limits: { memoryLimitBytes: 2 ** 24 } })).error).toBeUndefined();
  });
});

describe("replay", () => {
  it("repeats a run from its seed and clock, busy-wait included", async () => {
    const source = `const end = Date.now() + 300; let spins = 0; while (Date.now() < end) spins++;
      await tools.echo([spins, Math.random(), new Date()]); await tools.echo([performance.now(), Math.random()]);`;
    const record = async (overrides: Overrides) => {
      const calls: ScriptCall[] = [];
      await run(source, { ...overrides, call: async (call) => answer(String(calls.push(call))) });
      return calls;
    };
    const first = await record({});
    const clock = first.flatMap((call) => call.clock);
    expect([first.length, clock.length < 200]).toEqual([2, true]);
    expect(await record({ clock })).toEqual(first);
    expect(await record({ clock, seed: 2 })).not.toEqual(first);
  });

  it("reads the shifted real clock once the tape has run out", async () => {
    const before = Date.now();
    const { output } = await run("for (const n of [1, 2, 3]) console.log(Date.now())", {
      clock: [[5, 2]],
      clockOffsetMs: 1e9,
    });
    expect(output.slice(0, 2)).toEqual(["5", "5"]);
    expect(Number(output[2])).toBeGreaterThanOrEqual(before + 1e9);
  });

  it("delivers answers one at a time, in the order in which they came", async () => {
    const held = heldCalls();
    const source = `await Promise.all([0, 1, 2].map(async (n) => {
      console.log(await tools.echo(n)); await 0; await 0; console.log("after", n) }))`;
    const result = run(source, held);
    await held.reach(3);
    for (const index of [2, 0, 1]) held.release[index]?.(`answer ${index}`);
    expect((await result).output).toEqual([2, 0, 1].flatMap((n) => [`answer ${n}`, `after ${n}`]));
  });
});

describe("a REPL", () => {
  it("keeps declarations, lets them be made again, and answers with the last expression", async () => {
    const repl = openRepl();
    const source = "const { a } = await { a: 1 }; let b\nclass C { d = 4 }\nfunction f() { return a }\n[b, b = 2]";
    expect(await repl(source)).toEqual({ value: "[null,2]", output: [], fresh: true });
    expect(await repl(source)).toEqual({ value: "[null,2]", output: [], fresh: false });
    expect((await repl("const a = 10; throw new Error('x')")).error).toContain("x");
    expect((await repl("`${f() + b + new C().d}`")).value).toBe("16");
    expect((await repl("export default ({ n }) => n + a", { args: { n: 1 } })).value).toBe("11");
    await repl("function args() {}");
    expect((await repl("args.n", { args: { n: 3 } })).value).toBe("3");
    expect((await repl("const nothing = 1")).value).toBeUndefined();
  });

  it("sends an old tools object to today's call, and lets no leftover run", async () => {
    const repl = openRepl();
    const [old, today] = [heldCalls(), heldCalls()];
    await repl("const kept = tools; tools.echo('left').then(() => tools.echo('over')); 0", old);
    old.release[0]?.("late");
    const result = repl("[await kept.echo(args.n), Object.keys(tools)]", { ...today, tools: ["pay"], args: { n: 2 } });
    await today.reach(1);
    today.release[0]?.("new");
    expect((await result).value).toBe('["new",["pay"]]');
    expect([old, today].map(({ calls }) => calls.map((call) => call.args))).toEqual([["left"], [2]]);
  });

  it("runs evaluations in order, and undoes one that a limit cut short", async () => {
    const repl = openRepl();
    const results = await Promise.all([
      repl("let n = 1; await tools.echo(); n++"),
      repl("n = 100; await tools.echo(); for (;;);", { limits: { timeoutMs: 100 } }),
      repl("n"),
    ]);
    expect(results[2]).toMatchObject({ value: "2", fresh: false });
  });

  it("starts empty after it was dropped or evicted", async () => {
    const sandbox = createSandbox(new Scheduler(), { maxIdleRepls: 2, maxIdleReplBytes: 2 ** 22 });
    const isFresh = async (key: string, source = "") =>
      (await run(source, { sandbox, mode: { kind: "repl", key } })).fresh;
    const seen = [];
    for (const key of "abacab") seen.push(await isFresh(key));
    expect(seen).toEqual([true, true, false, true, false, true]);
    sandbox.dropRepl("b");
    expect(await isFresh("b", "const big = new Uint8Array(3e6)")).toBe(true);
    await isFresh("a", "const big = new Uint8Array(3e6)");
    expect([await isFresh("a"), await isFresh("b")]).toEqual([false, true]);
    await sandbox.close();
  });
});

describe("the pool", () => {
  it.each(["for (;;);", DEAF_BUILT_IN])("runs others beside %j, and aborts it without harming them", async (spin) => {
    const repl = openRepl();
    await repl("const kept = 'kept'");
    const [waiter, spinner, controller] = [heldCalls(), heldCalls(), new AbortController()];
    const waiting = run("const big = 'y'.repeat(1e6); console.log(await tools.echo(), big.length)", waiter);
    const spinning = run(`await tools.echo(); ${spin}`, { ...spinner, signal: controller.signal });
    await Promise.all([waiter.reach(1), spinner.reach(1)]);
    spinner.release[0]?.("");
    expect((await repl("await tools.echo(kept)")).value).toBe('"kept"');

    controller.abort(new Error("enough"));
    await expect(spinning).rejects.toThrow("enough");
    waiter.release[0]?.("woke");
    expect([(await waiting).output, (await repl("kept")).value]).toEqual([["woke 1000000"], "kept"]);
  });

  it("does not count time in the queue", async () => {
    const sandbox = createSandbox(new Scheduler({ maxWorkers: 1 }));
    const slow = run("for (;;);", { sandbox, limits: { timeoutMs: 1500 } });
    expect(await run("await tools.echo()", { sandbox, limits: { timeoutMs: 1400 } })).not.toHaveProperty("error");
    await slow;
    await sandbox.close();
  });

  it("runs a short script while more spin than there are threads", async () => {
    const sandbox = createSandbox(new Scheduler({ maxWorkers: 4 }));
    const controller = new AbortController();
    const spinners = Array.from({ length: 12 }, () => run("for (;;);", { sandbox, signal: controller.signal }));
    for (let round = 0; round < 3; round++) {
      await new Promise((resolve) => setTimeout(resolve, 300));
      expect((await run("console.log(await tools.echo(1))", { sandbox })).output).toEqual(["1"]);
    }
    controller.abort();
    expect((await Promise.allSettled(spinners)).map(({ status }) => status)).toEqual(Array(12).fill("rejected"));
    await sandbox.close();
  }, 30_000);

  it("gives a script that had to yield its thread the same result, with each line and call once", async () => {
    const sandbox = createSandbox(new Scheduler({ maxWorkers: 1 }));
    const { call, calls, release, reach } = heldCalls();
    const source = `const kept = [7]; console.log("before"); await tools.echo(); console.log("after"); const last = tools.echo();
      for (const end = Date.now() + 1500; Date.now() < end; ); kept.push(8); console.log(kept, await last);`;
    const long = run(source, { sandbox, call });
    await reach(1);
    release[0]?.("");
    await new Promise((resolve) => setTimeout(resolve, 100));
    await run("console.log(1)", { sandbox });
    expect(calls).toHaveLength(1);
    await reach(2);
    release[1]?.("end");
    expect([(await long).output, calls.length]).toEqual([["before", "after", "[7,8] end"], 2]);
    await sandbox.close();
  });

  it("lets a thousand scripts wait on scripts, on one thread", async () => {
    const sandbox = createSandbox(new Scheduler({ maxWorkers: 1 }));
    const source = `const parts = args.depth ? await Promise.all(Array.from({ length: 10 }, () => tools.echo())) : [1];
      console.log(parts.reduce((sum, part) => sum + Number(part), 0));`;
    const count = async (depth: number): Promise<ScriptAnswer> =>
      answer((await run(source, { sandbox, args: { depth }, call: () => count(depth - 1) })).output.join());
    expect((await count(3)).text).toBe("1000");
    await sandbox.close();
  });

  it("keeps growing heaps apart", async () => {
    const source = `const parts = [];
      for (const size of args.sizes) { parts.push(new Uint8Array(size).fill(args.mark)); await tools.echo(); }
      console.log(parts.every((part) => part.indexOf(args.mark) === 0 && new Set([part[0], part[part.length >> 1], part.at(-1)]).size === 1));`;
    const sizes = fc.array(fc.integer({ min: 1, max: 6e6 }), { maxLength: 5 });
    const property = fc.asyncProperty(fc.array(sizes, { minLength: 2, maxLength: 4 }), async (scripts) => {
      const results = await Promise.all(
        scripts.map((sizes, index) => run(source, { args: { sizes, mark: index + 1 } })),
      );
      expect(results).toEqual(scripts.map(() => ({ output: ["true"], fresh: true })));
    });
    await fc.assert(property, { seed: 1, numRuns: 10 });
  });

  it("carries a heap that outgrows the reserved memory", async () => {
    const source = "const big = new Uint8Array(14e7); big[139e6] = 7; await tools.echo(); console.log(big[139e6])";
    const results = await Promise.all([
      run(source, { limits: { memoryLimitBytes: 2 ** 28 } }),
      run("await tools.echo()"),
    ]);
    expect(results).toEqual([["7"], []].map((output) => ({ output, fresh: true })));
  });

  it("ends running and waiting scripts when it closes", async () => {
    const sandbox = createSandbox(new Scheduler());
    const held = heldCalls();
    const results = [run("await tools.echo()", { sandbox, ...held }), run("for (;;);", { sandbox })];
    await held.reach(1);
    await sandbox.close();
    results.push(run("", { sandbox }));
    for (const result of await Promise.all(results)) expect(result.error).toContain("closed");
  });

  it("holds the process open while a script runs, and no longer", async () => {
    const body = `new Scheduler().warm();
      const loadEngine = new Scheduler().warm();
      loadEngine();
      evaluate(createSandbox(new Scheduler()), { kind: "repl", key: "k" }, "6 * 7").then(({ value }) => console.log(value));`;
    expect(await inProcess(body)).toBe("42\n");
  });

  // With a slowed compiler, an unguarded Node 20 aborts in about two runs of five.
  it("ends workers that V8 is still compiling for, without aborting the process", async () => {
    const body = `for (let round = 0; round < 30; round++) {
        const sandbox = createSandbox(new Scheduler({ workers: 1 }));
        const script = () => evaluate(sandbox, { kind: "state" }, "await tools.echo(); await tools.echo()");
        await Promise.all(Array.from({ length: 100 + 15 * round }, script));
        await sandbox.close();
      }
      console.log("alive");`;
    expect(await inProcess(body, "--concurrent-recompilation-delay=30")).toBe("alive\n");
  });
});

/** What `body` prints in a process of its own. */
async function inProcess(body: string, ...flags: string[]): Promise<string> {
  const outfile = `dist/pool-test-${process.pid}.js`;
  const contents = `import { rmSync } from "node:fs";
    import { createSandbox } from "./src/sandbox/pool.ts";
    import { Scheduler } from "./src/sandbox/scheduler.ts";
    rmSync(${JSON.stringify(outfile)});
    const evaluate = (sandbox, mode, source) => sandbox.evaluate({
      mode, source, file: "a", args: {}, tools: ["echo"], seed: 1, clock: [], signal: new AbortController().signal,
      limits: { timeoutMs: 50000, memoryLimitBytes: 1e7, maxPtcCalls: 9, maxResultChars: 9 },
      call: async () => ({ ok: true, text: "" }),
    });
    ${body}`;
  const stdin = { contents, resolveDir: "." };
  await build({ stdin, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  return (await promisify(execFile)(process.execPath, [...flags, outfile])).stdout;
}
