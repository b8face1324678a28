import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { advance, call, orderOf, runOne, runShop, sale, shop, shopWith } from "../support/cases.js";
import { workspace } from "../support/workspace.js";

const send = { send: "One pen." };
const passes = async (...args: Parameters<typeof runOne>) =>
  expect(await runOne(...args)).toMatchObject({ failures: [], status: "passed" });
const failureOf = async (...args: Parameters<typeof runOne>) => (await runOne(...args)).failures[0]?.actual;
const getOrder = (handler) => ({
  tools: { get_order: { description: "d", inputSchema: { type: "object" }, readOnly: true, handler } },
});
const withSettings = (yaml: string) => ({
  "workflows/shop/workflow.yaml": `${yaml}\n${shop["workflows/shop/workflow.yaml"]}`,
});

/** The shop, with this in place of its pricing script. It ends by advancing to `done`. */
const pricing = (body: string) => ({
  "workflows/shop/scripts/price.js": `export default async ({ tools, variables }) => {
    const seen = await (async () => { ${body} })();
    await tools.archmax_set_variables({ variables: { seen } });
    await tools.archmax_advance({ to: "done", reason: "seen" });
  };`,
});
const seeing = (seen: unknown) => ({ ...sale, steps: [send, { variables: { expect: { seen } } }] });

describe("keys", () => {
  it("names a case by its title or its path, and skips with or without a reason", async () => {
    const root = shopWith(
      { a: { ...sale, title: "A sale", description: "Why." }, "deep/b": { skip: true }, c: { skip: "not yet" } },
      { "workflows/shop/tests/d.test.yml": "skip: true", "workflows/shop/tests/._a.test.yaml": "\0" },
    );
    const report = await runShop(root);
    expect(report).toMatchObject({ passed: 1, failed: 0, skipped: 3 });
    expect(report.cases.map(({ title, skip }) => [title, skip])).toEqual([
      ["A sale", undefined],
      ["c", "not yet"],
      ["d", undefined],
      ["deep/b", undefined],
    ]);
    expect(existsSync(join(root, "sessions"))).toBe(false);
  });

  it("skips the cases of a disabled workflow", async () => {
    expect(await runOne(sale, {}, withSettings("disabled: true"))).toMatchObject({ status: "skipped" });
  });

  it("sets the clock", () =>
    passes(
      { ...seeing("/^2030-01-31T08:00/"), clock: "2030-01-31T09:00:00+01:00" },
      {},
      pricing("return new Date().toISOString();"),
    ));

  it("seeds text, JSON and fixtures", () => {
    const workspace = { "a.txt": "plain", "in/b.json": { n: [1] }, "c.txt": { from: "fixtures/c.txt" } };
    const read = `const read = (file_path) => tools.read_file({ file_path });
      return [await read("a.txt"), JSON.parse(await read("in/b.json")), await read("c.txt")];`;
    const files = { ...pricing(read), "workflows/shop/tests/fixtures/c.txt": "Zürich" };
    return passes({ ...seeing(["plain", { n: [1] }, "Zürich"]), workspace }, {}, files);
  });
});

describe("mocks", () => {
  const ask = `const ask = (input) => tools.get_order(input).catch((error) => "!" + error.message);`;

  it("answers with the first that matches, and leaves the rest to the real tool", () => {
    const mocks = [
      { tool: "get_order", whenInput: { id: 1 }, times: 1, error: "Busy." },
      { tool: "get_order", whenInput: { id: 1 }, result: { ok: true } },
      { tool: "get_order", whenInput: { id: "/^x/" }, result: "text" },
    ];
    const body = `${ask} return [await ask({ id: 1 }), await ask({ id: 1, more: 2 }), await ask({ id: "xy" }), await ask({ id: 2 })];`;
    const seen = ["/^!.*Busy/", '{"ok":true}', "text", "real"];
    return passes(
      { ...seeing(seen), mocks },
      getOrder(() => "real"),
      pricing(body),
    );
  });

  it("keeps every host tool from running with *", async () => {
    const handler = vi.fn();
    const mocks = [{ tool: "*", error: "Not here." }];
    await passes({ ...seeing("/Not here/"), mocks }, getOrder(handler), pricing(`${ask} return ask({});`));
    expect(handler).not.toHaveBeenCalled();
  });

  it("says so when no mock matches a tool that the host lacks", () => {
    const mocks = [{ tool: "get_order", whenInput: { id: 1 }, result: "one" }];
    return passes(
      { ...seeing("/No mock of 'get_order' matches/"), mocks },
      {},
      pricing(`${ask} return ask({ id: 2 });`),
    );
  });

  it("holds a call to the real tool's schema, and to governance once its defaults are in", async () => {
    const inputSchema = z.object({ id: z.string(), all: z.boolean().default(true) });
    const tools = { get_order: { description: "d", inputSchema, handler: () => "real" } };
    const policyRules = [{ id: "one", deny: ({ args }) => (args.all === true ? "One at a time." : undefined) }];
    const model = { ...sale.model, intake: [call("get_order", { id: "ORD-1" }), advance("price")] };
    const { steps } = seeing(["/^!.*id/", "mocked"]);
    await passes(
      {
        model,
        mocks: [{ tool: "get_order", result: "mocked" }],
        steps: [...steps, { blockedTool: { name: "get_order" } }],
      },
      { tools, policyRules },
      pricing(`${ask} return [await ask({ id: 1 }), await ask({ id: "a", all: false })];`),
    );
  });

  it("never answers a control tool or a blocked call", () =>
    passes({
      mocks: [...orderOf(20), { tool: "archmax_advance", error: "Mocked." }, { tool: "pay", result: "paid" }],
      model: { ...sale.model, intake: [call("pay"), advance("price")] },
      steps: [send, { blockedTool: { name: "pay" } }, { reachedState: "done" }],
    }));
});

describe("model", () => {
  it("fails when it runs out, even in a state with an on_error or at a handoff", async () => {
    expect(await failureOf({ ...sale, model: { intake: sale.model.intake } })).toMatch(/answer 1 in 'done'/);
    const parks = { mocks: orderOf(900), model: { intake: sale.model.intake }, steps: [send, { parked: true }] };
    expect(await failureOf(parks)).toMatch(/answer 1 in 'approval'/);
  });

  it("fails at the line of the first unused answer", async () => {
    const { failures } = await runOne(
      "model:\n  intake:\n    - say: Hello.\n    - say: Never.\nsteps:\n  - send: Hi.\n  - succeeded: true\n",
    );
    expect(failures).toEqual([{ line: 4, actual: expect.stringContaining("1 of 2") }]);
  });

  it("can refuse a call as a provider would", () =>
    passes({
      model: { intake: [{ error: "Filtered." }] },
      steps: [send, { raised: { code: "turn-error", reason: "Filtered" } }],
    }));

  it("says what a case with no answers needs", async () => {
    expect(await failureOf({ steps: [send, { raised: true }] })).toContain("needs an endpoint");
  });
});

describe("actions", () => {
  const large = {
    mocks: orderOf(900),
    model: { intake: [advance("price")], approval: [{ say: "One moment." }], done: [{ say: "Sold." }] },
  };
  const waiting = (input: object) => ({
    intake: [{ say: "Wait.", ...call("archmax_wait", input) }, { say: "Thanks." }],
  });

  it("decides as the first approver unless told who", async () => {
    const deciders = [{}, { by: "bo", comment: "Fine." }].map(async (rest) => {
      const { trail } = await runOne({
        ...large,
        steps: [send, { decide: { to: "done", ...rest } }, { succeeded: true }],
      });
      return trail.at(-1);
    });
    expect(await Promise.all(deciders)).toMatchObject([{ by: "ann" }, { by: "bo", reason: "Fine." }]);
  });

  it("fails on an action that is refused", async () => {
    const steps = [send, { decide: { to: "done", by: "eve" } }, { parked: true }];
    expect(await failureOf({ ...large, steps })).toContain("'eve' is not one of them");
  });

  it("delivers an event with variables", () =>
    passes({
      model: waiting({ reason: "stock" }),
      steps: [
        send,
        { deliver: { trigger: "arrived", variables: { count: 3 } } },
        { succeeded: true },
        { variables: { expect: { count: 3 } } },
      ],
    }));

  it("fires a timer without waiting for it", () =>
    passes({
      model: waiting({ reason: "tomorrow", until: "1d" }),
      steps: [send, { parked: "input" }, { wake: true }, { succeeded: true }, { reply: { includes: "Thanks" } }],
    }));

  it("sends a later turn with its own trigger, seeds, files and time", async () => {
    const later = [{ clock: "2031-01-01" }, { workspace: { "a.txt": "new" } }];
    const steps = [send, ...later, { send: { trigger: "restock", variables: { n: 2 } } }];
    await passes(
      {
        model: { intake: [{ say: "Hello." }, advance("price")], done: [{ say: "Sold." }] },
        steps: [...steps, { triggerArrival: "restock" }, { variables: { expect: { seen: [2031, "new", 2] } } }],
      },
      {},
      pricing(`return [new Date().getUTCFullYear(), await tools.read_file({ file_path: "a.txt" }), variables.n];`),
    );
  });
});

describe("a run", () => {
  it("runs cases at once, keeps them apart, and reports them in order", async () => {
    const numbered = [0, 1, 2, 3].map((n) => ({
      model: { intake: [advance("price")], done: [{ say: `Sale ${n}.` }] },
      workspace: { "n.txt": String(n) },
      steps: [send, { variables: { expect: { seen: String(n) } } }, { reply: { includes: `Sale ${n}` } }],
    }));
    // No call is answered until all four have come, and then the last is answered first.
    const waiting: (() => void)[] = [];
    const meet = () =>
      new Promise<void>((resolve) => {
        if (waiting.unshift(resolve) === numbered.length) for (const release of waiting) release();
      });
    const titles: string[] = [];
    const files = pricing(`await tools.get_order({}); return tools.read_file({ file_path: "n.txt" });`);
    const options = { ...getOrder(meet), onResult: ({ title }) => titles.push(title) };
    expect(await runShop(shopWith({ ...numbered } as object, files), options)).toMatchObject({ passed: 4 });
    expect(titles).toEqual(["0", "1", "2", "3"]);
  });

  it("fails a case that runs past its timeout", async () => {
    const hang = getOrder(() => new Promise(() => {}));
    const failure = await failureOf({ ...sale, mocks: [] }, hang, withSettings("tests: { caseTimeoutMs: 200 }"));
    expect(failure).toContain("caseTimeoutMs of 200 ms");
  });

  it("stops when its signal aborts", async () => {
    const controller = new AbortController();
    const hang = getOrder(() => new Promise(() => controller.abort()));
    const run = runOne({ ...sale, mocks: [] }, { ...hang, signal: controller.signal });
    await expect(run).rejects.toMatchObject({ name: "TurnCancelledError" });
  });

  it("filters by title or path in any letter case, and refuses a filter that matches nothing", async () => {
    const root = shopWith({ a: { ...sale, title: "Big Sale" }, "sales/b": sale, c: sale });
    expect((await runShop(root, { filter: "SALE" })).cases.map(({ title }) => title)).toEqual(["Big Sale", "sales/b"]);
    await expect(runShop(root, { filter: "zebra" })).rejects.toThrow("has 'zebra'");
  });

  it("counts the states and edges that no case reached, a child's too", async () => {
    const failing = {
      ...sale,
      mocks: [{ tool: "get_order", error: "Down." }],
      model: { intake: [advance("price")], sorry: [{ say: "Sorry." }] },
    };
    const { coverage } = await runShop(shopWith({ sale, failing }));
    const missed = [
      ["price", "approval"],
      ["approval", "done"],
      ["approval", "sorry"],
    ];
    expect(coverage).toEqual({
      percent: 58.3,
      workflows: [
        {
          workflow: "shop",
          states: { total: 5, missed: ["approval"] },
          edges: { total: 6, missed: missed.map(([from, to]) => ({ from, to, kind: "transition" })) },
        },
        { workflow: "stock", states: { total: 1, missed: ["count"] }, edges: { total: 0, missed: [] } },
      ],
    });
  });
});

it("keeps what a case does to a mount from the disk, and from other cases", async () => {
  const folder = workspace({ "old.txt": "Old.", "kept.txt": "Kept." });
  const script = `await tools.move_file({ source: "books/old.txt", destination: "books/new/a.txt" });
    return [await tools.glob({ pattern: "books/**" }), await tools.read_file({ file_path: "books/new/a.txt" })];`;
  const moved = seeing(["books/kept.txt\nbooks/new/a.txt", "Old."]);
  const rootDir = shopWith(
    { one: moved, two: moved },
    {
      ...pricing(script),
      "workflows/shop/workflow.yaml": shop["workflows/shop/workflow.yaml"].replace(
        "allow: [get_order]",
        'allow: [{ tool: move_file, paths: ["books/**"] }]',
      ),
    },
  );
  const { cases } = await runShop(rootDir, {
    workspace: { rootDir, mounts: { books: { path: folder, readOnly: false } } },
  });
  expect([cases.map(({ failures }) => failures), readdirSync(folder)]).toEqual([
    [[], []],
    ["kept.txt", "old.txt"],
  ]);
});
