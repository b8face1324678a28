// A chat whose requests land on two servers in turn, as behind a load balancer.
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { expect, it } from "vitest";
import { archmax, writeFiles } from "../support/workspace.js";
import { clusterOf, postgresForThisFile, soon } from "./cluster.js";

const postgres = postgresForThisFile();

/** "pay" calls the tool. Anything else is answered with one word, and with the rest once the file `open` is there. */
const CONFIG = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const here = (name) => new URL(name, import.meta.url);
const handler = () => appendFileSync(here("ledger"), '{"what":"pay"}\\n');
async function answer({ asker, messages }, { onText }) {
  if (asker.purpose === "reply") return { text: "Please wait.", calls: [] };
  if (messages.some(({ role }) => role === "tool")) return { text: "It is paid.", calls: [] };
  if (messages.some(({ text }) => text === "pay")) return { text: "", calls: [{ name: "pay", args: {} }] };
  onText("At ");
  while (!existsSync(here("open"))) await sleep(20);
  onText("last.");
  return { text: "At last.", calls: [] };
}
export default {
  model: { id: "shop", answer },
  tools: { pay: { description: "Pays.", inputSchema: { type: "object" }, handler } },
};`;

const WORKFLOW = `
rules: [{ tool: pay, confirm: user }, { tool: pay, confirm: { by: [root] } }]
states: { help: { instructions: Help., triggers: { manual: }, tools: { allow: [pay] } } }`;

async function twoServers() {
  const files = { "archmax.config.mjs": CONFIG, "workflows/shop/workflow.yaml": WORKFLOW };
  const { root, env, fleet, ledger } = await clusterOf(await postgres.createDatabase(), files);
  const admin = (await archmax(root, ["token", "create", "root", "--role", "admin", "--json"], env)).json().token;
  const [one, other] = await Promise.all([fleet.server(), fleet.server()]);
  const post = (path: string, body: object, headers = {}) =>
    fetch(`${one.url}/v1/${path}`, {
      method: "POST",
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${admin}`, ...headers },
    });
  const { token } = await (await post("user-tokens", { workflow: "shop", name: "ann" })).json();

  async function pageOn({ url }: typeof one) {
    const [api, headers] = [`${url}/v1/chat/shop`, { authorization: `Bearer ${token}` }];
    const { messages } = await (await fetch(`${api}/c`, { headers })).json();
    const transport = new DefaultChatTransport({ api, headers });
    return new Chat({
      id: "c",
      messages,
      transport,
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    });
  }
  return { one, other, pageOn, post, ledger, open: () => writeFiles(root, { open: "" }) };
}

const said = (page) => page.messages.map(({ parts }) => parts.map(({ text, state }) => text ?? state).join(" | "));

it.each(["lives", "is killed"])("gives an answer whole and once on another server, when the first %s", async (fate) => {
  const { one, other, pageOn, open } = await twoServers();
  const first = await pageOn(one);
  const sent = first.sendMessage({ text: "hello" });
  await soon(() => said(first)).toEqual(["hello", "At "]);
  if (fate === "is killed") one.signal("SIGKILL");

  const second = await pageOn(other);
  const resumed = second.resumeStream();
  await soon(() => said(second)).toHaveLength(2);
  open();
  await Promise.all([sent, resumed]);
  expect([said(second), said(await pageOn(other))]).toEqual(Array(2).fill(["hello", "At last."]));
  expect(first.status).toBe(fate === "lives" ? "ready" : "error");
});

it("takes a yes on another server, and brings the answer to a page that waits there for staff", async () => {
  const { one, other, pageOn, post, ledger } = await twoServers();
  await (await pageOn(one)).sendMessage({ text: "pay" });
  const page = await pageOn(other);
  const { approval } = page.lastMessage.parts.find(({ state }) => state === "approval-requested");
  await page.addToolApprovalResponse({ id: approval.id, approved: true });
  await soon(() => [page.status, said(page).at(-1)]).toEqual(["ready", expect.stringContaining("Please wait.")]);

  const resumed = page.resumeStream();
  // A request that is being held sends no header, so there is nothing to wait for.
  await new Promise((resolve) => setTimeout(resolve, 2_000));
  await post("sessions/c/decision", { to: "approve", seq: 2 }, { prefer: "respond-async" });
  await resumed;
  expect([said(page).at(-1), ledger()]).toEqual(["It is paid.", [{ what: "pay" }]]);
});
