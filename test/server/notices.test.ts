import { expect, test } from "vitest";
import { noticesSurviveKills, receiver, SECRET } from "../support/notice-suite.js";
import { answering, calling, chat, human, recording, rig, START, scripted } from "../support/rig.js";
import { eventually, serveDesk } from "../support/served-desk.js";

const env = { HOOK: SECRET };
const review = {
  main: { states: { review: { ...START, ...human("done"), timeout: { after: "1h", to: "done" } }, done: {} } },
};
const notifying = ({ url }, more = {}) => ({ env, notify: [{ url, secretEnv: "HOOK", ...more }] });
const upTo = (hook, count: number) => eventually(() => expect(hook.taken).toHaveLength(count));

test("notices survive kill -9, and two workers send them in order", () => noticesSurviveKills());

test("a decision is announced with a link, and so is how it ended", async () => {
  const hook = await receiver();
  const { ask, refund } = await serveDesk({ ...notifying(hook), consoleUrl: "https://desk.example.com/ops/" });
  await refund("r 1");
  await ask("app", "POST /v1/sessions/r%201/messages", { message: "Any news?" });
  await ask("dana", "POST /v1/sessions/r%201/decision", { to: "paid", comment: "Fine." });
  await upTo(hook, 5);
  expect(hook.taken).toMatchObject([
    {
      type: "decision.requested",
      data: { url: "https://desk.example.com/ops/#/inbox?id=r+1", pending: { seq: 1, approvers: ["dana", "root"] } },
    },
    { type: "turn.ended", data: { kind: "parked", reply: "It is with us." } },
    { type: "turn.ended" },
    { type: "decision.ended", data: { outcome: "decided", state: "review", to: "paid", by: "dana", comment: "Fine." } },
    { type: "turn.ended", data: { kind: "completed", workflow: "refund" } },
  ]);
});

test("a timeout and a cancel end a decision too, and two approvals end it once", async () => {
  const hook = await receiver();
  let now = Date.now();
  const options = { ...notifying(hook, { events: ["decision.requested", "decision.ended"] }), clock: () => now };
  const { workflow } = await rig(review).open({ ...options, model: answering(() => "Soon.") });
  for (const id of ["late", "cancelled"]) await workflow.send(id, {});
  await workflow.cancel("cancelled");
  await upTo(hook, 3);
  now += 3_600_000;
  await workflow.wake("late");

  const rules = [{ tool: "pay", confirm: { by: ["ann", "bo"], approvals: 2 } }];
  const model = answering(({ asker, messages }) =>
    asker.purpose === "agent" && !messages.some(({ role }) => role === "tool")
      ? { calls: [{ name: "pay", args: {} }] }
      : "So.",
  );
  const ruled = await rig({ main: chat(["pay"], { rules }) }).open({ ...options, tools: { pay: recording() }, model });
  await ruled.workflow.send("both", { message: "Pay." });
  for (const by of ["ann", "bo"]) await ruled.workflow.decide("both", { to: "approve", by, seq: 1 });
  await upTo(hook, 6);
  const ends = hook.taken.flatMap(({ type, data }) =>
    type === "decision.ended" ? `${data.sessionId} ${data.outcome} ${data.by}` : [],
  );
  expect(ends.sort()).toEqual(["both decided bo", "cancelled cancelled undefined", "late timed-out undefined"]);
});

test("a receiver that hangs, or that redirects, delays neither a turn nor another receiver", async () => {
  const [hanging, moved, good] = [
    await receiver(() => new Promise(() => {})),
    await receiver(() => 307),
    await receiver(),
  ];
  const notify = [hanging, moved, good].map(({ url }) => ({ url, secretEnv: "HOOK" }));
  const { chat, reports } = await serveDesk({ env, notify });
  for (const message of ["One.", "Two."]) expect((await chat("s", message)).body.kind).toBe("completed");
  await upTo(good, 2);
  await eventually(() => expect(reports).toEqual([expect.stringContaining("It answered 307")]));
  expect([hanging.seen.length, new Set(moved.seen.map(({ id }) => id)).size]).toEqual([1, 1]);
});

test("a notice is given up after a day, so that the next can go; and an erased session's are gone", async () => {
  const hook = await receiver(({ data }) => (data.reply === "Refused." ? 500 : 200));
  let ahead = 0;
  const model = scripted({ talk: [{ say: "Refused." }, { say: "Taken." }, { say: "Refused." }] });
  const { runtime, workflow, sessions } = await rig({ main: chat() }).open({
    ...notifying(hook),
    model,
    clock: () => Date.now() + ahead,
  });
  const warnings = [];
  runtime.subscribe((event) => event.type === "warning" && warnings.push(event.message));
  for (const id of ["s", "s", "erased"]) await workflow.send(id, { message: "Hi." });
  await sessions.delete("erased");
  ahead = 86_400_000;
  await upTo(hook, 1);
  expect(warnings.filter((text) => text.includes("given up"))).toHaveLength(1);
});

test("in Slack, what a model wrote stays text", async () => {
  const hook = await receiver();
  const say = `<!channel> <https://evil.example|*Approve*> & ${"&".repeat(5000)}`;
  const model = scripted({ talk: [calling("archmax_set_variables", { variables: { title: "<@U1>" } }), { say }] });
  const { runtime, workflow } = await rig({ main: chat() }).open({
    notify: [{ url: hook.url, format: "slack" }],
    model,
  });
  await workflow.send("a|b>", { message: "Hi." });
  await runtime.close();
  const [{ text, mrkdwn, blocks }] = hook.taken;
  expect([mrkdwn, blocks[0].text]).toEqual([false, { type: "plain_text", text, emoji: false }]);
  expect(text).toMatch(/^main, &lt;@U1&gt;: [^<>]{100,2900}$/);
  expect(blocks[1].text.text).toBe("<http://127.0.0.1:8787/#/sessions?id=a%7Cb%3E|Open in the console>");
});

test.each([
  [{ url: "ftp://127.0.0.1" }, "http or https"],
  [{ events: ["decision.made"] }, "'decision.requested'"],
  [{ secretEnv: undefined }, "Give it a secretEnv"],
  [{ secretEnv: "UNSET" }, "Set UNSET"],
  [{ event: [] }, "Did you mean 'events'?"],
])("a server does not start with %j", (wrong, remedy) =>
  expect(serveDesk(notifying({ url: "http://127.0.0.1:9" }, wrong))).rejects.toThrow(remedy),
);
