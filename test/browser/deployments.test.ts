// The console where it is really run: on PostgreSQL, behind a proxy, under a company's login, and on a provider's bad day.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../cluster/postgres.mjs";
import { chunk, startChatServer } from "../support/chat-server.js";
import { APPROVE, button, link, newPage, openDesk, pdfOf, shows, visit } from "./console-desk.js";

/** The desk's own config, with these fields in place of its own. */
const configWith = (fields: string) => ({
  "claims.mjs": readFileSync(new URL("claims/archmax.config.mjs", import.meta.url)),
  "archmax.config.mjs": `import claims from "./claims.mjs"; export default { ...claims, ${fields} };`,
});

test("on PostgreSQL, in German, a claim is started, streamed, approved and found", async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.close);
  const desk = await openDesk({}, { env: { ARCHMAX_DATABASE_URL: await postgres.createDatabase() } });
  const german = { locale: "de-DE", timezoneId: "Europe/Berlin" };
  const admin = await desk.signIn("admin", "workflows?id=claim", german);
  await admin.getByLabel("Employee").fill("kim@example.com");
  await admin.getByLabel("Amount").pressSequentially("12,50");
  await admin
    .getByLabel("Attachment")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("Taxi") });
  await admin.getByLabel("Session id").fill("berlin");
  await button(admin, "Start a session").click();
  await shows(admin, "recording 12.5 for kim@example.com");

  const dana = await desk.signIn("dana", "inbox?id=berlin", german);
  await dana.getByText("12.5", { exact: true }).first().waitFor();
  await button(dana, APPROVE).click();
  await shows(dana, "The session completed in “Paid”.");
  await shows(admin, "It has been paid.");
  await visit(admin, "sessions?q=nobody");
  await shows(admin, "No session matches");
  await admin.getByLabel("Search").fill("kim@example.com");
  await link(admin, "berlin").waitFor();
});

test("behind a path prefix, every page, stream, file and address stays under it", async () => {
  const desk = await openDesk({
    "workflows/hook/workflow.yaml": {
      states: { done: { instructions: "Say so.", triggers: { paid: { connection: "bank" } } } },
    },
  });
  await desk.claim("fare", { attachment: { name: "fare.pdf", base64: (await pdfOf("City Cabs")).toString("base64") } });
  const strays: string[] = [];
  const proxy = createServer((incoming, outgoing) => {
    const { url = "", method, headers } = incoming;
    if (!url.startsWith("/tools/archmax/")) return void outgoing.writeHead(404).end(String(strays.push(url)));
    const onward = request(desk.origin + url.slice("/tools/archmax".length), { method, headers }, (answer) =>
      pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, answer.headers), () => {}),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;

  const page = await newPage(origin);
  await page.goto(`${origin}/tools/archmax/#token=${await desk.tokenOf("dana")}`);
  await page.getByRole("img", { name: /fare.pdf, page 1/ }).waitFor();
  await button(page, APPROVE).click();
  await shows(page, "The session completed in “Paid”.");
  await visit(page, "workflows?id=hook&tab=triggers");
  await shows(page, `${origin}/tools/archmax/hooks/hook/paid`);
  expect(strays).toEqual([]);
});

test("someone whom the host's own login knows needs no token, and is asked for one when that login ends", async () => {
  const desk = await openDesk(
    configWith(`authenticate: ({ headers }) =>
      headers.get("cookie") === "staff=4711" ? { name: "robin", role: "approver", groups: ["lee"] } : undefined`),
  );
  await desk.claim("taxi");
  const page = await desk.newPage();
  await page.context().addCookies([{ name: "staff", value: "4711", url: desk.origin }]);
  await page.goto(desk.origin);
  await shows(page, "Taxi: 42");
  expect(await button(page, "Sign out").count()).toBe(0);
  await button(page, APPROVE).click();
  await shows(page, "You decided this");
  expect((await desk.get("admin", "sessions/taxi")).trail.at(-1).by).toBe("robin");

  await page.context().clearCookies();
  await page.getByLabel("Access token").waitFor();
});

test("a provider that refuses an approved turn is named, one that is down is waited for, and one that stalls can be cancelled", async () => {
  const chat = await startChatServer();
  onTestFinished(chat.close);
  chat.replyWith(() => "It is with a colleague.");
  const desk = await openDesk(configWith("model: undefined"), { env: chat.env });
  for (const id of ["refused", "down", "stalled"]) await desk.start("invoice", id);

  chat.replyWith(() => ({ status: 401, body: { error: { message: "This key has been revoked." } } }));
  const dana = await desk.signIn("dana");
  await button(dana, APPROVE).click();
  await shows(dana, "You decided this, but the work did not finish");
  await shows(dana, "This key has been revoked.");

  chat.replyWith(() => ({ status: 503 }));
  await link(dana, "Next decision").click();
  await button(dana, APPROVE).click();
  await shows(dana, "The session is waiting out an outage");
  const admin = await desk.signIn("admin", "sessions?attention=true");
  await shows(admin.getByRole("row").filter({ hasText: "503" }), "Retrying");
  await link(admin, "down").click();
  await shows(admin, "Next try");
  chat.replyWith(() => "It has been paid.");
  await shows(dana, "The session completed in “Paid”.");

  chat.replyWith(() => ({ chunks: [chunk({ role: "assistant", content: "I am paying it" })], ending: "stall" }));
  await visit(admin, "sessions?id=stalled");
  await shows(admin, "Waiting for a decision");
  await link(dana, "Next decision").click();
  await button(dana, APPROVE).click();
  await shows(dana, "The session is still working on it.");
  await shows(admin, "I am paying it");
  await button(admin, "Cancel").click();
  await button(admin, "Cancel the session").click();
  await shows(dana, "Cancelled. The turn was cancelled");
});
