import { describe, expect, it, onTestFinished } from "vitest";
import { advance, call, orderOf, runOne, runShop, sale, shop, shopWith } from "../support/cases.js";
import { startChatServer, textOf } from "../support/chat-server.js";

const send = { send: "One pen." };

const sessions = {
  sold: {
    variables: { customer: "ann" },
    mocks: orderOf(20),
    model: {
      intake: [
        { say: "Let me look.", ...call("get_order", { id: "ORD-7", fields: { sku: true, price: false } }) },
        call("get_order", { id: "SECRET" }),
        call("archmax_workflow_stock", { item: "pen" }),
        call("archmax_workflow_stock", { item: "ink" }),
        advance("price"),
      ],
      "stock/count": [{ say: "Three left." }, call("archmax_raise", { code: "none", reason: "No ink." })],
      done: [{ say: "Sold for 20." }],
    },
  },
  chatted: { trigger: { id: "restock" }, model: { intake: [{ say: "Hello." }] } },
  deciding: { mocks: orderOf(900), model: { intake: [advance("price")], approval: [{ say: "One moment." }] } },
  waiting: { model: { intake: [{ say: "Which?", ...call("archmax_wait", { reason: "the item" }) }] } },
  raised: { model: { intake: [call("archmax_raise", { code: "no-stock", reason: "The shelf is empty." })] } },
  rejected: { trigger: { id: "unheard-of" }, model: {} },
};

type Row = [session: keyof typeof sessions, assertion: object, miss?: RegExp];

const rows: Row[] = [
  ["sold", { succeeded: true }],
  ["deciding", { succeeded: true }, /parked for a decision in 'approval'/],
  ["raised", { succeeded: true }, /raised 'no-stock' in 'intake': The shelf/],
  ["deciding", { parked: true }],
  ["deciding", { parked: "decision" }],
  ["deciding", { parked: { channel: "decision", state: "approval" } }],
  ["waiting", { parked: "input" }],
  ["waiting", { parked: "decision" }, /parked for input in 'intake'/],
  ["deciding", { parked: { state: "intake" } }, /in 'approval'/],
  ["sold", { parked: true }, /completed in 'done'/],
  ["raised", { raised: true }],
  ["raised", { raised: "no-stock" }],
  ["raised", { raised: { code: "/^no-/", reason: "shelf" } }],
  ["raised", { raised: "stock" }, /raised 'no-stock'/],
  ["raised", { raised: { reason: "/full/" } }, /is empty/],
  ["sold", { raised: true }, /completed/],
  ["rejected", { rejected: true }],
  ["rejected", { rejected: "unheard-of" }],
  ["rejected", { rejected: "/budget/" }, /rejected.*unheard-of/],
  ["sold", { rejected: true }, /completed/],
  ["sold", { reachedState: "price" }],
  ["sold", { reachedState: "approval" }, /reached price, done$/],
  ["sold", { reachedState: "intake" }, /arrival does not count/],
  ["sold", { trail: { to: "done", kind: "code", reason: "/^costs \\d+$/", count: 1 } }],
  ["sold", { trail: { kind: "human", count: 0 } }],
  ["sold", { trail: { count: 5 } }],
  ["sold", { trail: { kind: "code", count: 2 } }, /^1 of/],
  ["sold", { trail: { to: "done", reason: "free", count: 1 } }, /"costs 20"/],
  ["chatted", { noTraversal: true }],
  ["sold", { noTraversal: true }, /price \(agent\)/],
  ["chatted", { triggerArrival: "restock" }],
  ["sold", { triggerArrival: "restock" }, /arrived by manual/],
  ["sold", { variables: { expect: { order: { items: [{ sku: "pen" }], total: 20 } } } }],
  ["sold", { variables: { expect: { order: "pen" }, path: { order: "items.0.sku" } } }],
  ["sold", { variables: { expect: { customer: "/^a/" }, locked: true } }],
  ["sold", { variables: { expect: {}, locked: { customer: true, order: false } } }],
  ["sold", { variables: { expect: { order: { total: 20 } } } }, /order is \{"total":20,"items"/],
  ["sold", { variables: { expect: { order: "20" }, path: "total" } }, /order.total is 20/],
  ["sold", { variables: { expect: { order: null }, path: "tax" } }, /order.tax is not there/],
  ["sold", { variables: { expect: { absent: null } } }, /absent is not set/],
  ["sold", { variables: { expect: { customer: "ann" }, locked: false } }, /customer is locked/],
  ["sold", { reply: { includes: ["Let me", "/SOLD/i"], excludes: "Three left" } }],
  ["deciding", { reply: { includes: "One moment" } }],
  ["sold", { reply: { includes: "sold" } }, /lacks 'sold'/],
  ["sold", { reply: { excludes: ["free", "/\\d+/"] } }, /has '\/\\d\+\/'/],
  ["raised", { reply: { includes: "x" } }, /said nothing/],
  ["sold", { calledTool: { name: "get_order", input: { fields: { sku: true } } } }],
  ["sold", { calledTool: { name: "get_order", input: { id: "/^ORD-\\d$/" } } }],
  ["sold", { calledTool: { name: "get_order", input: { id: "ORD-1" } } }, /ORD-7.*SECRET.*\(blocked\)/],
  ["deciding", { notCalledTool: { name: "get_order" } }],
  ["sold", { notCalledTool: { name: "archmax_raise" } }],
  ["sold", { notCalledTool: { name: "get_order", input: { id: "SECRET" } } }, /SECRET/],
  ["sold", { blockedTool: { name: "get_order", input: { id: "SECRET" } } }],
  ["sold", { blockedTool: { name: "get_order", input: { id: "ORD-7" } } }, /ORD-7/],
  ["chatted", { usedNoTools: true }],
  ["waiting", { usedNoTools: true }, /called archmax_wait/],
  ["sold", { ranWorkflow: { workflow: "stock" } }],
  ["sold", { ranWorkflow: { workflow: "stock", status: "error", count: 1 } }],
  ["sold", { ranWorkflow: { workflow: "stock", count: 2 } }, /stock \(ok\), stock \(error\)/],
  ["chatted", { ranWorkflow: { workflow: "stock" } }, /ran no workflow/],
];

describe("assertions", () => {
  it.each(rows)("%s: %j", async (session, assertion, miss) => {
    const { status, failures } = await runOne({ ...sessions[session], steps: [send, assertion] });
    expect(failures.map(({ actual }) => actual)).toEqual(miss ? [expect.stringMatching(miss)] : []);
    expect(status).toBe(miss ? "failed" : "passed");
  });

  it("carries on after a miss on the reply, and stops at one on the path", async () => {
    const steps = [send, { reply: { includes: "Free" } }, { reachedState: "sorry" }, { succeeded: true }, send];
    const result = await runOne({ ...sale, steps });
    expect(result.steps.map(({ status }) => status)).toEqual([
      "passed",
      "failed",
      "failed",
      "not-executed",
      "not-executed",
    ]);
  });
});

describe("grade", () => {
  const graded = [send, { grade: { closedQA: "Is the sale confirmed?", atLeast: 0.7 } }];

  it("reads a score however the judge wraps it, and fails on none", async () => {
    const answers = ['{"score": 0.7}', '```json\n{"score": 0.2, "reason": "Curt."}\n```', "Fine.", '{"score": 7}'];
    const cases = answers.map((say) => ({ ...sale, model: { ...sale.model, $judge: [{ say }] }, steps: graded }));
    const report = await runShop(shopWith({ ...cases } as object));
    expect(report.cases.map(({ failures }) => failures[0]?.actual)).toEqual([
      undefined,
      "scored 0.2: Curt.",
      expect.stringContaining("no score from 0 to 1"),
      expect.stringContaining("no score from 0 to 1"),
    ]);
  });

  it("asks the workflow's judge model, with its options, about the turn", async () => {
    const chat = await startChatServer('{"score": 1}');
    onTestFinished(chat.close);
    const tests = "tests: { judge: { model: strict, modelOptions: { temperature: 0, maxTokens: 50 } } }\n";
    const files = { "workflows/shop/workflow.yaml": tests + shop["workflows/shop/workflow.yaml"] };
    expect(await runOne({ ...sale, steps: graded }, { env: chat.env }, files)).toMatchObject({ status: "passed" });
    expect(chat.requests).toMatchObject([{ model: "strict", temperature: 0, max_tokens: 50 }]);
    expect(JSON.parse(textOf(chat.requests[0].messages[1]))).toMatchObject({
      criterion: "Is the sale confirmed?",
      reply: "Sold.",
      record: { ending: { kind: "completed", state: "done" } },
    });
  });

  it("fails, and does not skip, when there is no judge", async () => {
    const { failures } = await runOne({ ...sale, steps: graded });
    expect(failures[0].actual).toContain("'grade' needs an endpoint");
  });
});
