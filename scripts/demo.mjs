// `npm run demo [-- --port 8787]`: the console and a customer's chat page on the support example, with its scripted
// model and a few sessions.
// The sessions are kept in a temporary folder, which is removed on Ctrl-C.
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createServer, listen } from "archmax-runtime/server";
import { shopSite } from "../examples/support/chat/shop.mjs";
import { standInModel } from "../examples/support/stand-in-model.mjs";

const APPROVER = "finance@example.com";
const THINKING_MS = 600;
const WORD_MS = 60;

const { values } = parseArgs({ options: { port: { type: "string" } } });
const rootDir = mkdtempSync(join(tmpdir(), "archmax-demo-"));
process.on("exit", () => rmSync(rootDir, { recursive: true, force: true }));
cpSync(new URL("../examples/support", import.meta.url), rootDir, {
  recursive: true,
  filter: (path) => !["sessions", ".env"].includes(basename(path)),
});

let watched = false;

/** The stand-in, slowed down once someone may be watching. */
const model = {
  id: standInModel.id,
  async answer(request, { signal, onText }) {
    const answer = await standInModel.answer(request, {});
    if (!watched) return answer;
    await pause(THINKING_MS, undefined, { signal });
    for (const word of answer.text.match(/\S+\s*/g) ?? []) onText?.(await pause(WORD_MS, word, { signal }));
    return answer;
  },
};

const site = createHttpServer().listen(0, "127.0.0.1");
await once(site, "listening");
const shopUrl = `http://127.0.0.1:${site.address().port}`;

const server = await createServer({ workspace: { rootDir }, model, users: { origins: [shopUrl] } });
const { runtime, tokens } = server;
const support = await runtime.workflow("support");
const shop = { principal: "web-shop" };
const ask = (sessionId, customer, message) => support.send(sessionId, { message, variables: { customer } }, shop);

await ask("ticket-4810", "library@example.org", "Where are our archive boxes?");
await ask("ticket-4811", "studio@example.com", "ORD-1001 leaks ink. Can I have my money back?");
await runtime.decide("ticket-4811", { target: "refund-declined", by: APPROVER, comment: "We have sent a new one." });
await support.send(
  "delay-notices",
  { trigger: { id: "orders_delayed" }, variables: { order_ids: ["ORD-1002", "ORD-1003"] } },
  shop,
);
await ask("ticket-4812", "library@example.org", "I would like a refund, please.");
await ask("ticket-4813", "studio@example.com", "My pen arrived cracked. I would like a refund.");
await runtime.reply("ticket-4813", "It was ORD-1001.", shop);
watched = true;

const listener = await listen(server, { port: values.port === undefined ? undefined : Number(values.port) });
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    site.close().closeAllConnections();
    listener.close({ graceMs: 0 });
  });
}

const callerToken = await tokens.create(shop.principal, "caller");
const financeToken = await tokens.create(APPROVER, "admin", { groups: ["finance"] });
site.on("request", await shopSite({ archmaxUrl: listener.url, callerToken }));

console.log(`The support desk is running on a scripted model, and a refund is waiting for approval.

Sign in as ${APPROVER}, an admin who may approve it:
  ${listener.url}/#token=${financeToken}

Open the customer's chat beside it. Ask for a refund of ORD-1001, attach a photo and confirm; then approve it above:
  ${shopUrl}/

Or sign in as web-shop, the caller that started the other sessions:
  ${listener.url}/#token=${callerToken}

Ctrl-C stops the server and removes its sessions.`);
