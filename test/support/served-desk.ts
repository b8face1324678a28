// A small workspace with every kind of state, served in this process on a real store.
import { createParser } from "eventsource-parser";
import { onTestFinished, vi } from "vitest";
import type { Model } from "../../src/index.js";
import { createServer, type ServerOptions } from "../../src/server/index.js";
import { workspace } from "./workspace.js";

const DESK = {
  "skills/refunds/SKILL.md": "---\nname: refunds\ndescription: How to refund.\n---\nRead scripts/rate.js.\n",
  "skills/refunds/scripts/rate.js": "export default () => 'SECRET skill script';\n",
  "workflows/refund/workflow.yaml": `
title: Refunds
guarantees:
  - { tool: pay, after: { state: review, to: paid } }
states:
  ask:
    instructions: Prepare the refund.
    triggers:
      manual:
        description: Refund one order.
        requires: [{ name: order_id, type: string }, { name: amount, type: number, minimum: 1 }]
    skills: { allow: [refunds] }
    transitions: [{ to: file, description: Ready. }]
  file: { type: code, script: scripts/file.js, transitions: [{ to: check }] }
  check:
    type: grader
    instructions: SECRET criteria.
    transitions:
      - { to: review, description: SECRET pass mark. }
      - { to: ask, description: SECRET fail mark. }
  review:
    type: human
    instructions: Approve the refund.
    evidence: [scratchpad/refund.json]
    approvers: [dana, root]
    transitions: [{ to: paid, type: approve, description: Pay. }, { to: declined, type: reject }]
  paid:
    type: code
    script: scripts/pay.js
    tools: { allow: [{ tool: pay, args: { order_id: ["\${{order_id}}"] } }] }
  declined: { instructions: Say no. }
`,
  "workflows/refund/scripts/file.js": `export default async ({ variables, tools }) => {
    console.log("SECRET output");
    await tools.write_file({ file_path: "scratchpad/refund.json", content: JSON.stringify(variables.order_id) });
    await tools.write_file({ file_path: "scratchpad/notes.txt", content: "not evidence" });
    await tools.archmax_advance({ to: "check", reason: "filed" });
  };`,
  "workflows/refund/scripts/pay.js":
    "export default ({ variables, tools }) => tools.pay({ order_id: variables.order_id });",
  "workflows/chat/workflow.yaml": `
states:
  talk:
    instructions: Talk.
    triggers:
      manual:
      member: { requires: [member_id] }
      upload: { requires: [{ name: document, type: file }] }
`,
  "workflows/parent/workflow.yaml": `
states:
  delegate:
    instructions: Delegate.
    triggers: { manual: }
    tools: { allow: [archmax_workflow_refund] }
`,
};

export const deskFolder = (files: Record<string, string> = {}) => workspace({ ...DESK, ...files });

export const ORDER = { variables: { order_id: "A-1", amount: 20 } };
const PEOPLE = {
  root: "admin",
  boss: "admin",
  dana: "approver",
  eve: "approver",
  app: "caller",
  rival: "caller",
  vera: "viewer",
};

/** In `talk` it echoes, except that "wait [until]" waits and "hang" holds the call until `release`. */
function deskModel() {
  const held: (() => void)[] = [];
  const say = (text: string) => ({ text, calls: [] });
  const call = (name: string, args: Record<string, unknown>) => ({ text: "", calls: [{ name, args }] });
  const model: Model = {
    id: "desk",
    async answer({ asker, messages }, { signal, onText }) {
      const last = messages.at(-1);
      if (asker.purpose === "reply") return say("It is with us.");
      if (asker.state === "check") {
        onText?.("SECRET reasoning");
        return { ...call("archmax_advance", { to: "review", reason: "fine" }), text: "SECRET reasoning" };
      }
      if (asker.state === "ask" && last?.role === "tool") return call("archmax_advance", { to: "file", reason: "ok" });
      if (asker.state === "ask") return call("read_file", { file_path: "skills/refunds/scripts/rate.js" });
      if (asker.state === "delegate" && !messages.some(({ role }) => role === "tool"))
        return call("archmax_workflow_refund", ORDER.variables);
      const [word, until] = last?.text.split(" ") ?? [];
      if (word === "wait") return call("archmax_wait", { reason: "news", ...(until && { until }) });
      if (word === "fail") throw new Error("The model broke.");
      if (word === "hang") {
        await new Promise<void>((resolve, reject) => {
          held.push(resolve);
          signal.addEventListener("abort", () => reject(signal.reason));
        });
      }
      onText?.("Heard");
      return say(`Heard: ${last?.text}`);
    },
  };
  return { model, held, release: () => held.splice(0).map((resolve) => resolve()) };
}

export async function serveDesk({ rootDir = deskFolder(), ...options }: ServerOptions & { rootDir?: string } = {}) {
  const { model, held, release } = deskModel();
  const payments: unknown[] = [];
  const reports: string[] = [];
  const pay = { description: "Pays.", inputSchema: { type: "object" }, handler: (input) => payments.push(input) };
  const server = await createServer({
    workspace: { rootDir },
    env: {},
    model,
    tools: { pay },
    report: (message) => reports.push(message),
    ...options,
  });
  onTestFinished(() => server.close({ graceMs: 0 }));
  const tokens = new Map<string, string>();
  const known = (await server.tokens.list()).map(({ name }) => name);
  for (const [name, role] of Object.entries(PEOPLE)) {
    if (known.includes(name)) await server.tokens.revoke(name);
    tokens.set(name, await server.tokens.create(name, role));
  }

  /** `who` is one of PEOPLE, or else a token to send as it is. `route` is a method and a path. */
  function open(who: string | undefined, route: string, body?: unknown, headers = {}): Promise<Response> {
    const [method, path] = route.split(" ");
    const authorization = who === undefined ? {} : { authorization: `Bearer ${tokens.get(who) ?? who}` };
    const text = typeof body === "string" ? body : JSON.stringify(body);
    return server.fetch(
      new Request(`http://127.0.0.1${path}`, { method, body: text, headers: { ...authorization, ...headers } }),
    );
  }

  async function ask(...request: Parameters<typeof open>) {
    const response = await open(...request);
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }

  return {
    server,
    rootDir,
    tokens,
    payments,
    reports,
    held,
    release,
    open,
    ask,
    /** The token of an end user of `chat`, unless `fields` say otherwise. */
    userToken: async (name: string, fields = {}, issuer = "app"): Promise<string> =>
      (await ask(issuer, "POST /v1/user-tokens", { workflow: "chat", name, ...fields })).body.token,
    /** Parks a refund of `app` at its review. */
    refund: (sessionId: string) => ask("app", "POST /v1/workflows/refund/triggers/manual", { sessionId, ...ORDER }),
    chat: (sessionId: string | undefined, message: string, headers = {}) =>
      ask("app", "POST /v1/workflows/chat/triggers/manual", { sessionId, message }, headers),
    reaches: (sessionId: string, status: string) =>
      eventually(async () => {
        const session = await server.runtime.sessions.get(sessionId);
        if (session?.status !== status) throw new Error(`'${sessionId}' is ${session?.status}, not ${status}`);
        return session;
      }),
  };
}

export const eventually = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** Reads server-sent events up to the first of the type `last`, or to the end, and then hangs up. */
export async function readEvents(response: Response, last?: string) {
  const events = [];
  const parser = createParser({ onEvent: ({ id, event, data }) => events.push({ id, event, ...JSON.parse(data) }) });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    parser.feed(text);
    if (events.some(({ type }) => type === last)) break;
  }
  return events;
}
