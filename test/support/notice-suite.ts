// A receiver of notices on loopback, and what must hold of them on any store.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished } from "vitest";
import { fleetOf } from "../cluster/fleet.mjs";
import { archmax, cleanEnv, workspace } from "./workspace.js";

export const SECRET = `whsec_${Buffer.from("a key of thirty-two bytes, or so").toString("base64")}`;

/** `answer` gives the status for each post. Those answered 200 are in `taken`, each id once. */
export async function receiver(answer: (notice) => number | Promise<number> = () => 200) {
  const [seen, taken] = [[], []];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const notice = request.headers["webhook-signature"]
      ? new Webhook(SECRET).verify(body, request.headers)
      : JSON.parse(body);
    seen.push({ id: request.headers["webhook-id"], ...notice });
    const [posted, status] = [seen.at(-1), await answer(notice)];
    if (status === 200 && !taken.some(({ id }) => id === posted.id)) taken.push(posted);
    response.writeHead(status, { location: "/elsewhere" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/hook`, seen, taken };
}

export async function noticesSurviveKills(settings: Record<string, string> = {}) {
  let isUp = false;
  const hook = await receiver(() => (isUp ? 200 : 503));
  const code = { type: "code", script: "scripts/run.js" };
  const root = workspace({
    "archmax.config.mjs": `export default { notify: [{ url: "${hook.url}", secretEnv: "HOOK" }] };`,
    "workflows/w/workflow.yaml": { instructions: "Go.", states: { run: { ...code, triggers: { manual: null } } } },
    "workflows/w/scripts/run.js":
      'export default ({ variables }) => { if (variables.fails) throw new Error("a slip"); };',
  });
  const env = { ...cleanEnv, HOOK: SECRET, ...settings };
  const fleet = fleetOf(root, env);
  onTestFinished(fleet.close);
  const server = await fleet.server();
  for (const [sessionId, fails] of [
    ["a", false],
    ["b", false],
    ["a", true],
  ]) {
    const [headers, body] = [
      { authorization: `Bearer ${server.token}` },
      JSON.stringify({ sessionId, variables: { fails } }),
    ];
    expect(
      (await fetch(`${server.url}/v1/workflows/w/triggers/manual`, { method: "POST", headers, body })).status,
    ).toBe(200);
  }
  await expect.poll(() => hook.seen.length).toBeGreaterThan(1);
  server.signal("SIGKILL");
  await server.exited;
  await archmax(root, ["run", "--session", "c"], env);

  isUp = true;
  await Promise.all([fleet.worker(), fleet.worker()]);
  await expect.poll(() => hook.taken.length, { timeout: 40_000 }).toBe(5);
  const of = (id: string) => hook.taken.filter(({ data }) => data.sessionId === id);
  expect(of("a").map(({ type, data }) => data.kind ?? type)).toEqual([
    "completed",
    "rejected",
    "session.needs-attention",
  ]);
  expect([of("b").length, of("c").length]).toEqual([1, 1]);
  expect(new Set(hook.seen.map(({ id }) => id)).size).toBe(5);
}
