import { readFileSync } from "node:fs";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { APPROVE, button, isInView, link, sharedDesk, shows, tab, visit } from "./console-desk.js";

const returns = [
  { name: "report", type: "file", description: "For the auditors." },
  { name: "advice", type: "string", content: "markdown" },
  { name: "lines", type: "array" },
];
const desk = sharedDesk({
  "workflows/report/workflow.yaml": {
    states: { write: { type: "code", script: "scripts/write.js", triggers: { manual: { returns } } } },
  },
  "workflows/report/scripts/write.js": `export default async ({ tools }) => {
    await tools.write_file({ file_path: "scratchpad/report.md", content: "# Second quarter" });
    const variables = { report: "scratchpad/report.md", advice: "Spend **less**.", lines: [{ cost_centre: "Design" }] };
    await tools.archmax_set_variables({ variables });
  };`,
});

const distanceFromEnd = (page) =>
  page
    .getByRole("region", { name: "Steps" })
    .evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight);

test("the timeline shows calls, refusals, output and cost, beside the variables and their locks", async () => {
  await desk.claim("taxi");
  const page = await desk.signIn("admin", "sessions", { viewport: { width: 1280, height: 1400 } });
  await page.getByRole("link", { name: "taxi" }).click();

  await shows(page, "3,000 tokens");
  await shows(page, "$0.003");
  await shows(page, "recording 42 for kim@example.com");
  await button(page, /find_employee.*boss@example.com.*Blocked/).waitFor();
  expect(await page.locator(".refusal code").textContent()).toMatch(/^tool\./);
  await button(page, /find_employee.*kim@example.com/).click();
  await shows(page, '"team":"Design"');
  await button(page, "record, code, visited").waitFor();
  await button(page, "paid, agent · end").waitFor();
  const today = new Date().toLocaleDateString("en-US", { month: "short", day: "numeric" });
  await shows(page.locator(".timeline-row time"), today);

  await page.getByRole("tab", { name: "Timeline" }).press("ArrowRight");
  await page.getByRole("listitem").filter({ hasText: "amount" }).getByText("Locked").waitFor();
  await page.keyboard.press("ArrowRight");
  await shows(page, "Taxi: 42");
});

test("opening a session reads it again only if it moved before its steps were read", async () => {
  await desk.claim("still");
  await desk.claim("moving");
  const page = await desk.signIn("admin");
  const reads: string[] = [];
  page.on("request", (request) => reads.push(...(/\/v1\/sessions\/(\w+)$/.exec(request.url())?.slice(1) ?? [])));
  await visit(page, "sessions?id=still");
  await shows(page, "recording 42 for kim@example.com");
  await page.waitForTimeout(1_000);
  expect(reads.filter((id) => id === "still")).toHaveLength(1);

  const read = page.waitForResponse("**/v1/sessions/moving");
  await page.route("**/v1/sessions/moving/steps", async (route) => {
    await read;
    await desk.post("admin", "sessions/moving/cancel");
    await route.continue();
  });
  await visit(page, "sessions?id=moving");
  await read;
  const again = await page.waitForResponse("**/v1/sessions/moving", { timeout: 10_000 });
  expect(await again.json()).toMatchObject({ status: "failed" });
});

test("an open session survives a killed server, and repeats nothing", async () => {
  await desk.claim("killed");
  const admin = await desk.signIn("admin", "sessions?id=killed", { viewport: { width: 1280, height: 1600 } });
  const dana = await desk.signIn("dana");
  await shows(admin, "Your claim is waiting for approval.");
  await dana.getByLabel("Comment").fill("Typed before the restart.");

  await desk.kill();
  await shows(admin, "Reconnecting to the server");
  await button(dana, APPROVE).click();
  await shows(dana, "The server cannot be reached.");

  await desk.restart();
  await dana.getByText("Reconnecting").waitFor({ state: "detached" });
  await button(dana, APPROVE).click();
  await shows(admin, "dana chose paid Typed before the restart.");
  await shows(admin, "It has been paid.");
  await expect.poll(() => admin.getByText("Reconnecting").count()).toBe(0);
  expect(await admin.getByText("Taxi to the airport.").count()).toBe(1);
  expect(await button(admin, "pay").count()).toBe(1);
});

test("a message whose answer was lost is not repeated by sending it again", async () => {
  await desk.claim("lost");
  const page = await desk.signIn("admin", "sessions?id=lost");
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.getByLabel("Message").fill("Any news?");
  await button(page, "Send").click();
  await shows(page, "The message was not confirmed");
  await page.reload();
  await button(page, "Send").click();
  await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");

  await desk.post("dana", "sessions/lost/decision", { to: "declined" });
  await shows(page, "It was declined.");
  expect(await page.getByText("Any news?").count()).toBe(1);
});

test("a session takes an event, forks, is cancelled and downloads as a case", async () => {
  await desk.post("admin", "workflows/count/triggers/manual", { sessionId: "tally", message: "1" });
  const page = await desk.signIn("admin", "sessions?id=tally");
  const dialog = page.getByRole("dialog");

  await button(page, "Deliver an event").click();
  await dialog.getByLabel("Event").fill("go_ahead");
  await dialog.getByLabel("Variables").fill("{ by: 1 }");
  await button(page, "Deliver").click();
  await shows(page, "This is not JSON");
  await dialog.getByLabel("Variables").fill('{ "by": 1234567890123456789 }');
  await button(page, "Deliver").click();
  await shows(page, "'by' is a number past 2^53");
  await dialog.getByLabel("Variables").fill('{ "by": 1 }');
  await button(page, "Deliver").click();
  await shows(page, "Received the event go_ahead");
  await shows(page, "All done.");

  await button(page, "Fork from step 1").click();
  await dialog.getByRole("button", { name: "Fork" }).click();
  await shows(page, "Forked from step 1 of tally");
  await shows(page, "Awaiting input");
  await button(page, "Cancel").click();
  await button(page, "Cancel the session").click();
  await shows(page, "The turn was cancelled.");
  await button(page, "Download as a case").click();
  await shows(dialog, "This case will fail as it stands");
  await page.keyboard.press("Escape");

  await desk.claim("scan", { attachment: { name: "scan.bin", base64: "AP8A/w==" } });
  await page.goto(`${desk.origin}/#/sessions?id=scan`);
  await shows(page, "Awaiting decision");
  const saving = page.waitForEvent("download");
  await button(page, "Download as a case").click();
  const { "session-scan.test.yaml": yaml, ...fixtures } = unzipSync(readFileSync(await (await saving).path()));
  expect(Object.values(fixtures).map((bytes) => [...bytes])).toEqual([[0, 255, 0, 255]]);
  expect(Buffer.from(yaml).toString()).toContain(Object.keys(fixtures)[0]);
});

test("a session of 2,000 steps opens at its end, draws only what is in view, and follows what comes", async () => {
  const { createRuntime } = await import("#dist/index.js");
  const runtime = await createRuntime({ workspace: { rootDir: desk.root } });
  await (await runtime.workflow("count")).send("long", { message: "1000" }, { recursionLimit: 10_000 });
  expect((await runtime.sessions.get("long"))?.steps).toBeGreaterThanOrEqual(2_000);
  await runtime.close();

  const page = await desk.signIn("admin", "sessions?id=long");
  await shows(page, "Entry 1000.");
  expect(await page.locator(".timeline-row").count()).toBeLessThan(100);
  await button(page, "count, agent, visited").click();
  await shows(page, "Entry 1.");
  await button(page, "Latest").click();
  await shows(page, "Entry 1000.");

  await desk.post("admin", "sessions/long/deliveries", { trigger: "go" });
  await shows(page, "All done.");
  await expect.poll(() => distanceFromEnd(page)).toBeLessThan(2);
});

test("the timeline follows its end through many messages, and stays put for someone who has scrolled up", async () => {
  await desk.claim("chatty");
  const page = await desk.signIn("admin", "sessions?id=chatty");
  async function say(count: number) {
    await page.getByLabel("Message").fill(`Repeat: Answer ${count}.${"\n\nAnd a line more.".repeat(count)}`);
    await button(page, "Send").click();
    await expect
      .poll(async () => (await desk.get("admin", "sessions/chatty")).messages.at(-1).text)
      .toMatch(new RegExp(`^Answer ${count}`));
    await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");
  }
  for (let count = 1; count <= 7; count++) {
    await say(count);
    await page.getByText(`Answer ${count}.`, { exact: true }).waitFor();
    await expect.poll(() => distanceFromEnd(page)).toBeLessThan(2);
  }

  await page.getByRole("region", { name: "Steps" }).hover();
  await page.mouse.wheel(0, -400);
  await button(page, "Latest").waitFor();
  await say(8);
  await expect.poll(() => distanceFromEnd(page)).toBeGreaterThan(600);
  await button(page, "Latest").click();
  await expect.poll(() => isInView(page.getByText("Answer 8.", { exact: true }))).toBe(true);
});

test("a half-written message, the tab and the selected state are all there after looking elsewhere", async () => {
  await desk.claim("kept");
  const page = await desk.signIn("admin", "sessions?id=kept");
  await page.getByLabel("Message").fill("One more thing");
  await button(page, "record, code, visited").click();
  await tab(page, "Variables").click();
  await link(page, "claim").click();
  await button(page, "Start a session").waitFor();
  await page.goBack();
  await shows(page, "Locked");
  expect(page.url()).toContain("state=record&tab=variables");
  expect(await page.getByLabel("Message").inputValue()).toBe("One more thing");
});

test("returns are shown as text, tables and files", async () => {
  await desk.start("report", "quarter");
  const page = await desk.signIn("admin", "sessions?id=quarter");
  await tab(page, "Returns").click();
  await page.getByRole("heading", { name: "Second quarter" }).waitFor();
  await shows(page, "For the auditors.");
  await shows(page.locator("strong"), "less");
  await page.getByRole("columnheader", { name: "Cost centre" }).waitFor();
});

test("a fork whose answer was lost is made once", async () => {
  await desk.claim("original");
  const page = await desk.signIn("admin", "sessions?id=original");
  await page.route("**/fork", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  const dialog = page.getByRole("dialog");
  await button(page, "Fork").click();
  await shows(dialog, "The fork will call real tools");
  await button(dialog, "Fork").click();
  await shows(dialog, "The server cannot be reached.");
  await page.keyboard.press("Escape");
  await button(page, "Fork").click();
  await button(dialog, "Fork").click();
  await shows(page, "forked from original");

  const { sessions } = await desk.get("admin", "sessions");
  expect(sessions.filter(({ forkedFrom }) => forkedFrom?.sessionId === "original")).toHaveLength(1);
});

test("a call whose outcome is unknown is settled", async () => {
  await desk.claim("unsure");
  desk.arrange("bank-fails");
  await desk.post("dana", "sessions/unsure/decision", { to: "paid" });
  const page = await desk.signIn("admin", "sessions?id=unsure");
  await shows(page, "The outcome of pay is unknown");
  await button(page, "Settle").click();
  await shows(page.getByRole("dialog"), "The bank did not answer.");
  await page.getByLabel("Did it take effect?").selectOption("no");
  await button(page, "Record it").click();
  await shows(page, "admin recorded that pay did nothing");
  await button(page, "Settle").waitFor({ state: "detached" });
  expect((await desk.get("admin", "sessions/unsure")).unsettled).toBeUndefined();
});

test("a message to a running session is shown as queued until it is taken", async () => {
  await desk.claim("busy");
  desk.arrange("model-stalls");
  const page = await desk.signIn("admin", "sessions?id=busy");
  for (const message of ["Any news?", "Hello again.", "And again."]) {
    await page.getByLabel("Message").fill(message);
    await button(page, "Send").click();
    await expect.poll(() => page.getByLabel("Message").inputValue()).toBe("");
  }
  await visit(page, "sessions");
  await page.goBack();
  const queued = page.getByRole("list", { name: "Queued" }).getByRole("listitem");
  await expect
    .poll(() => queued.allTextContents())
    .toEqual([expect.stringContaining("Hello again."), expect.stringContaining("And again.")]);
  desk.mend();
  await expect.poll(() => queued.count()).toBe(0);
  await shows(page.getByRole("region", { name: "Steps" }), "And again.");
});
