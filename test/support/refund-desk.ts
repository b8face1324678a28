// A workflow whose `refund` tool has rules, and a model that makes whichever calls its last message lists.
import type { AgentOptions, RuntimeEvent } from "../../src/index.js";
import { answering, chat, recording, rig, textsOf, type WorkflowFiles } from "./rig.js";

const inputSchema = { type: "object", properties: { order: { type: "string" }, amount: { type: "number" } } };

export const refund = (order: string, amount: unknown = 10) => ({ name: "refund", args: { order, amount } });
/** A message that has the model make these calls at once. */
export const asking = (...calls: object[]) => ({ message: JSON.stringify(calls) });
export const checkOf = (body: string) =>
  `export default async ({ tool, input, state, variables, tools }) => { ${body} };`;

interface Setup {
  /** The body of checks/c.js. */
  check?: string;
  root?: object;
  files?: WorkflowFiles;
  allow?: unknown[];
  handler?: (input, context) => unknown;
  options?: AgentOptions;
}

export function workflowWith(rules: object[], { root = {}, allow = ["refund"] }: Setup = {}) {
  return chat(allow, { rules: rules.map((rule) => ({ tool: "refund", ...rule })), ...root });
}

export async function desk(rules: object[], setup: Setup = {}) {
  const { check = "return ok();", handler = () => "RECEIPT", files, options } = setup;
  const site = rig({ main: workflowWith(rules, setup), "main/checks/c.js": checkOf(check), ...files });
  const world = { status: "delivered", now: Date.UTC(2030, 0, 1) };
  const paid = Object.assign(recording(handler), { inputSchema });
  const lookup = Object.assign(
    recording(() => world.status, true),
    { readOnly: true },
  );
  const model = answering(({ messages, asker }) => {
    const last = messages.at(-1);
    if (asker?.purpose === "reply") return "A person has it.";
    const [, given] = /work = (".*")/.exec(last.text) ?? [];
    const text = given ? JSON.parse(given) : last.text;
    return last.role === "user" && text.startsWith("[{") ? { calls: JSON.parse(text) } : "Done.";
  });
  const events: RuntimeEvent[] = [];
  const open = (more: AgentOptions = {}) =>
    site.open({
      model,
      clock: () => world.now,
      onEvent: (event) => void events.push(event),
      ...options,
      ...more,
      tools: { refund: paid, lookup, ...options?.tools, ...more.tools },
    });
  const opened = await open();
  return {
    ...opened,
    site,
    open,
    world,
    model,
    events,
    lookup,
    send: (input, id = "s", sendOptions = {}) =>
      opened.workflow.send(id, typeof input === "string" ? { message: input } : input, sendOptions),
    decide: ({ pending, sessionId }, to: string, rest = {}) =>
      opened.workflow.decide(sessionId, { to, seq: pending.seq, ...rest }),
    /** What reached the tool. */
    refunded: () => paid.calls.map(({ input }) => `${input.order}:${input.amount}`),
    /** The ids of the rules that have blocked a call. */
    blocked: () => events.flatMap((event) => (event.type === "tool-blocked" ? event.rule : [])),
    answers: async (id = "s") => textsOf(await opened.sessions.get(id), "tool"),
  };
}

/** A child workflow whose model makes the calls in its `work`, and the call that starts it. */
export const child = (root = {}) => ({
  states: { inner: { triggers: { manual: { requires: ["work"] } }, tools: { allow: ["refund"] } } },
  ...root,
});
export const delegating = (...calls: object[]) => ({
  name: "archmax_workflow_child",
  args: { work: JSON.stringify(calls) },
});
