// `archmax serve` and `archmax token` as real processes, over real sockets.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startChatServer } from "../support/chat-server.js";
import { eventually, readEvents } from "../support/served-desk.js";
import { archmax, workspace } from "../support/workspace.js";

const FILES = {
  "archmax.config.mjs": `import { appendFileSync } from "node:fs";
    const pay = { description: "Pays.", inputSchema: { type: "object" }, handler: () => appendFileSync("paid", "x") };
    export default { tools: { pay } };`,
  "workflows/refund/scripts/pay.js": "export default ({ tools }) => tools.pay({});",
  "workflows/refund/workflow.yaml": `
states:
  review:
    type: human
    instructions: Approve the refund.
    triggers: { manual: }
    approvers: [dana]
    transitions: [{ to: paid, description: Pay. }]
  paid: { type: code, script: scripts/pay.js, tools: { allow: [pay] } }
  talk: { instructions: Talk., triggers: { chat: } }
`,
};

async function setUp() {
  const model = await startChatServer();
  model.replyWith(() => "Noted.");
  onTestFinished(() => model.close());
  const root = workspace(FILES);

  async function serve(...args: string[]) {
    const process = archmax(root, ["serve", "--port", "0", ...args], model.env);
    const url = await eventually(() => process.output.stdout.match(/http:\/\/127\.0\.0\.1:\d+/)[0]);
    const ask = (token: string, path: string, body?: unknown, headers = {}) =>
      fetch(url + path, {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        headers: { authorization: `Bearer ${token}`, ...headers },
      });
    const firstToken = () => eventually(() => process.output.stdout.match(/:\d+\/#token=(\w+)\n/)[1]);
    return { url, ask, firstToken, ended: () => process, child: process.child, output: process.output };
  }
  return { model, root, serve };
}

test("what was fired, parked or accepted before a kill is approved and finished after the restart", async () => {
  const { model, root, serve } = await setUp();
  const first = await serve();
  const admin = await first.firstToken();
  const { token: dana } = (await archmax(root, ["token", "create", "dana", "--role", "approver", "--json"])).json();
  const parked = await first.ask(admin, "/v1/workflows/refund/triggers/manual", { sessionId: "r", message: "Refund." });
  expect((await parked.json()).kind).toBe("parked");

  model.reply({ write() {} });
  const asked = model.requests.length;
  const body = { sessionId: "c", message: "Hello." };
  const accepted = await first.ask(admin, "/v1/workflows/refund/triggers/chat", body, { prefer: "respond-async" });
  expect(accepted.status).toBe(202);
  await eventually(() => expect(model.requests).toHaveLength(asked + 1));
  first.child.kill("SIGKILL");
  await first.ended();

  const second = await serve();
  const { decisions } = await (await second.ask(dana, "/v1/decisions")).json();
  expect(decisions).toMatchObject([{ sessionId: "r", state: "review" }]);
  const decided = await second.ask(dana, "/v1/sessions/r/decision", { to: "paid", seq: decisions[0].seq });
  expect(await decided.json()).toMatchObject({ kind: "completed", state: "paid" });
  expect(readFileSync(join(root, "paid"), "utf8")).toBe("x");
  const events = await readEvents(await second.ask(admin, "/v1/sessions/c/events"), "turn-end");
  expect(events.at(-1).kind).toBe("completed");
  expect(second.output.stdout).not.toContain("amx_");

  expect((await archmax(root, ["token", "list", "--json"])).json()).toEqual([
    { name: "admin", role: "admin", createdAt: expect.any(String) },
    { name: "dana", role: "approver", createdAt: expect.any(String) },
  ]);
  expect((await archmax(root, ["token", "revoke", "dana"])).code).toBe(0);
  expect((await second.ask(dana, "/v1/me")).status).toBe(401);
});

test("SIGTERM lets a running turn answer, ends open streams and exits with 0", async () => {
  const { model, serve } = await setUp();
  const server = await serve();
  const admin = await server.firstToken();
  let answer = () => {};
  model.reply(() => new Promise((resolve) => (answer = () => resolve("Late."))));
  const turn = server.ask(admin, "/v1/workflows/refund/triggers/chat", { sessionId: "c", message: "Hello." });
  await eventually(() => expect(model.requests).toHaveLength(1));
  const events = readEvents(await server.ask(admin, "/v1/sessions/c/events"));

  server.child.kill("SIGTERM");
  await eventually(async () => expect((await fetch(`${server.url}/healthz`)).status).toBe(503));
  answer();
  expect((await (await turn).json()).reply).toBe("Late.");
  expect((await events).length).toBeGreaterThan(0);
  expect((await server.ended()).code).toBe(0);
});

test("the console is served with no token, under a strict policy, and nothing beside it is", async () => {
  const { url } = await (await setUp()).serve();
  const page = await fetch(url);
  expect([page.status, page.headers.get("content-type")]).toEqual([200, expect.stringContaining("text/html")]);
  expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  for (const path of ["/cli.js", "/..%2Fcli.js", "/%00"]) expect((await fetch(url + path)).status).toBe(404);
});

test("a body of unstated length is cut off at the limit, and a taken port is explained", async () => {
  const { serve } = await setUp();
  const server = await serve("--max-body-bytes", "1000");
  const response = await fetch(`${server.url}/v1/workflows/refund/triggers/chat`, {
    method: "POST",
    headers: { authorization: `Bearer ${await server.firstToken()}` },
    body: new Blob([JSON.stringify({ message: "x".repeat(500_000) })]).stream(),
    duplex: "half",
  });
  expect([response.status, (await response.json()).error.code]).toEqual([413, "too-large"]);

  const other = workspace(FILES);
  const clash = await archmax(other, ["serve", "--port", new URL(server.url).port]);
  expect((await archmax(other, ["token", "list", "--json"])).json()).toEqual([]);
  expect([clash.code, clash.stderr]).toEqual([1, expect.stringContaining("Choose another --port")]);
});
