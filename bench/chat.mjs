// The time that the chat route adds before the first token, with 1,000 chats open. The server is a process of its own.
// Its model says its first word at once, so all the time from the request to that word is the runtime's.
// Usage: node bench/chat.mjs [open chats] [new messages a second]
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const TARGET_MS = 50;
const WORKFLOW = "states: { talk: { instructions: Talk., triggers: { manual: { requires: [customer] } } } }";

if (process.send) await serve(...process.argv.slice(2));
else await measure(...process.argv.slice(2).map(Number));

/** Each answer lasts `answerMs`, with a word every second. */
async function serve(rootDir, answerMs) {
  const { createServer, listen } = await import("../dist/server.js");
  const model = {
    id: "bench",
    async answer(_, { onText }) {
      let text = "";
      for (let spent = 0; spent < Number(answerMs); spent += 1_000) {
        onText("word ");
        text += await sleep(1_000, "word ");
      }
      return { text, calls: [] };
    },
  };
  const server = await createServer({ workspace: { rootDir }, env: {}, model });
  const { url } = await listen(server, { port: 0 });
  process.on("message", () => process.send(process.cpuUsage()));
  process.send({ url, token: await server.tokens.create("shop", "caller") });
}

async function measure(chats = 1_000, rate = 50) {
  const root = mkdtempSync(join(tmpdir(), "archmax-bench-"));
  mkdirSync(join(root, "workflows/desk"), { recursive: true });
  writeFileSync(join(root, "workflows/desk/workflow.yaml"), WORKFLOW);
  // At this length, as many answers end each second as begin, and `chats` are streaming at any moment.
  const child = fork(new URL(import.meta.url), [root, String((1_000 * chats) / rate)]);
  try {
    const [{ url, token }] = await once(child, "message");
    const agent = new Agent({ keepAlive: true });
    async function post(bearer, path, body) {
      const options = { agent, method: "POST", headers: { authorization: `Bearer ${bearer}` } };
      const [response] = await once(request(url + path, options).end(JSON.stringify(body)), "response");
      assert.equal(response.statusCode, 200);
      return response;
    }
    async function cpuMs() {
      child.send("cpu");
      const [{ user, system }] = await once(child, "message");
      return (user + system) / 1_000;
    }

    let open = 0;
    async function talk(userToken, id) {
      const start = performance.now();
      const openBefore = open++;
      let [firstMs, text] = [undefined, ""];
      const message = { role: "user", parts: [{ type: "text", text: "Hello." }] };
      for await (const bytes of await post(userToken, "/v1/chat/desk", { id, message })) {
        text += bytes;
        if (firstMs === undefined && text.includes('"text-delta"')) firstMs = performance.now() - start;
      }
      assert.match(text, /"status":"completed"/);
      open--;
      return { firstMs, openBefore };
    }

    const tokens = [];
    for (let index = 0; index < 2 * chats; index++) {
      const user = { workflow: "desk", name: `c${index}`, variables: { customer: index } };
      tokens.push((await json(await post(token, "/v1/user-tokens", user))).token);
    }
    const [began, cpuBefore] = [performance.now(), await cpuMs()];
    const all = await Promise.all(
      tokens.map(async (userToken, index) => {
        await sleep(Math.max(0, began + (1_000 * index) / rate - performance.now()));
        return talk(userToken, `chat-${index}`);
      }),
    );
    const cpu = ((await cpuMs()) - cpuBefore) / all.length;

    // The first half only opens the chats.
    const measured = all.slice(chats);
    const times = measured.map(({ firstMs }) => firstMs).sort((left, right) => left - right);
    const at = (share) => times[Math.ceil(share * times.length) - 1];
    const fewest = Math.min(...measured.map(({ openBefore }) => openBefore));
    console.log(`${times.length} messages at ${rate} a second, each with at least ${fewest} other chats streaming:`);
    console.log(
      `  to the first token: median ${at(0.5).toFixed(1)} ms, p99 ${at(0.99).toFixed(1)} ms, worst ${at(1).toFixed(1)} ms`,
    );
    console.log(`  the server's CPU for a whole chat: ${cpu.toFixed(1)} ms`);
    if (at(0.99) >= TARGET_MS) {
      console.log(`  p99 is over the target of ${TARGET_MS} ms`);
      process.exitCode = 1;
    }
  } finally {
    child.kill();
    await once(child, "exit");
    rmSync(root, { recursive: true });
  }
}
