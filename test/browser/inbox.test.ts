import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { APPROVE, button, link, PHONE, sharedDesk, shows, visit } from "./console-desk.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const gate = (more: object, done: object = { instructions: "Say so." }) => ({
  states: {
    check: {
      type: "human",
      instructions: "May it go ahead?",
      triggers: { manual: {} },
      transitions: [{ to: "done", type: "approve", description: "Go ahead." }],
      ...more,
    },
    done,
  },
});

const desk = sharedDesk({
  "workflows/anyone/workflow.yaml": gate({}),
  "workflows/quiet/workflow.yaml": gate({}, { type: "code", script: "scripts/pay.js", tools: { allow: ["pay"] } }),
  "workflows/quiet/scripts/pay.js": "export default ({ tools }) => tools.pay({}).catch(() => {});",
  "workflows/rush/workflow.yaml": gate({ approvers: ["sam"], timeout: { after: "1s", to: "done" } }),
});

const verdict = (page) => page.locator(".decision-footer .notice");
const statusOf = async (id: string) => (await desk.get("admin", `sessions/${id}`)).status;

test("a session is started from the form, streams, is refused to the wrong people and approved by the right one", async () => {
  const admin = await desk.signIn("admin", "workflows");
  expect(admin.url()).not.toContain("token");
  await admin.getByRole("link", { name: "Expense claims" }).click();
  await admin.getByLabel("Employee").fill("kim@example.com");
  await admin.getByLabel("Amount").fill("42.5");
  await admin
    .getByLabel("Attachment")
    .setInputFiles({ name: "taxi.md", mimeType: "text/markdown", buffer: Buffer.from("# City Cabs\nFare: 42.50") });
  await admin.getByLabel("Message").fill("Taxi to the airport.");
  await admin.getByLabel("Session id").fill("claim 1/a?%");
  desk.arrange("model-stalls");
  await button(admin, "Start a session").click();

  await shows(admin, "Running");
  await expect.poll(() => admin.locator('[aria-current="step"]').getAttribute("aria-label")).toMatch(/^intake/);
  desk.mend();
  await shows(admin, "Let me look you up in the directory.");
  await shows(admin, "Awaiting decision");
  await expect.poll(() => admin.locator('[aria-current="step"]').getAttribute("aria-label")).toMatch(/^review/);

  desk.arrange("model-stalls");
  await admin.getByLabel("Message").fill("Any news?");
  await admin.keyboard.press("Enter");
  await expect.poll(() => admin.locator(".draft").textContent()).toBe("Your claim is ");
  desk.mend();
  await admin.locator(".draft").waitFor({ state: "detached" });

  await admin.getByRole("link", { name: "Review" }).click();
  await shows(admin, "Only dana or lee may decide it. You are signed in as admin.");
  expect(await button(admin, APPROVE).count()).toBe(0);
  const sam = await desk.signIn("sam");
  await shows(sam, "Nothing to decide");
  await sam.goto(admin.url());
  await shows(sam, "There is no session 'claim 1/a?%' that you may see.");
  for (const name of ["admin", "sam"] as const) {
    const { status } = await desk.post(name, `sessions/${encodeURIComponent("claim 1/a?%")}/decision`, { to: "paid" });
    expect(status).toBe(403);
  }

  await admin.goBack();
  const dana = await desk.signIn("dana");
  await dana.getByRole("heading", { name: "City Cabs" }).waitFor();
  await shows(dana, "kim@example.com");
  await shows(dana, "Taxi to the airport.");
  await dana.getByLabel("Comment").fill("Within the limit.");
  await button(dana, APPROVE).click();
  await shows(dana, "You decided this");

  await shows(admin, "dana chose paid Within the limit.");
  await shows(admin, "It has been paid.");
  await shows(admin, "Completed");
});

test("a decision that someone else has just made says so, and the next one does not take its place", async () => {
  await desk.claim("older");
  await desk.claim("newer");
  const lee = await desk.signIn("lee");
  await button(lee, APPROVE).waitFor();
  const items = lee.getByRole("navigation", { name: "Decisions" }).getByRole("link");
  expect(await items.allTextContents()).toEqual([expect.stringContaining("older"), expect.stringContaining("newer")]);

  await desk.post("dana", "sessions/older/decision", { to: "declined", comment: "No receipt." });
  await shows(lee, "dana has already decided this");
  await shows(lee, "Comment: No receipt.");
  await expect.poll(() => items.count()).toBe(1);
  expect(await button(lee, APPROVE).count()).toBe(0);

  await lee.getByRole("link", { name: "Next decision" }).click();
  await button(lee, APPROVE).waitFor();
  expect(lee.url()).toContain("id=newer");
});

test("a decision can be made on a phone with the keyboard alone", async () => {
  await desk.claim("photo", { attachment: { name: "receipt.png", base64: PIXEL } });
  const page = await desk.signIn("dana", undefined, PHONE);
  async function tabTo(target) {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(20);
      await page.keyboard.press("Tab");
    }
  }

  await tabTo(page.getByRole("link", { name: /Approve a claim/ }));
  await page.keyboard.press("Enter");
  await expect
    .poll(() => page.getByRole("img", { name: /receipt.png/ }).evaluate((image) => image.naturalWidth))
    .toBe(1);
  expect(await page.locator("main").evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(PHONE.viewport.width);
  await tabTo(page.getByLabel("Comment"));
  await page.keyboard.type("Too blurred.");
  await tabTo(button(page, "Reject Send it back."));
  // A form that has just appeared ignores presses.
  await expect.poll(() => button(page, "Reject Send it back.").isEnabled()).toBe(true);
  await page.keyboard.press("Space");
  await shows(page, "You decided this");
  await shows(page, "It was declined.");
});

test("evidence that is too deeply nested to format is shown as it is, and can still be decided", async () => {
  const content = `${"*".repeat(9_000)}deep${"*".repeat(9_000)}`;
  await desk.claim("nested", { attachment: { name: "note.md", content } });
  const page = await desk.signIn("dana");
  await shows(page, "***deep***");
  await button(page, APPROVE).click();
  await shows(page, "You decided this");
});

test("markup in a message, a model's answer and an evidence file stays text", async () => {
  const tags = `<script>document.title = "ran"</script><img src="/marker.png"><b id="marker">bold</b>`;
  const markup = `${tags}\n\n![chart](${desk.origin}/marker.png) [click](javascript:void(0))`;
  await desk.claim("markup", { message: `Repeat: ${markup}`, attachment: { name: "note.md", content: markup } });
  await desk.claim("page", { attachment: { name: "page.html", content: tags } });

  const page = await desk.signIn("admin");
  const requested: string[] = [];
  page.on("request", (request) => requested.push(request.url()));
  for (const [route, copies] of [
    ["inbox?id=markup", 3],
    ["sessions?id=markup", 2],
    ["inbox?id=page", 1],
  ] as const) {
    await page.goto(`${desk.origin}/#/${route}`);
    await expect.poll(() => page.getByText(tags).count()).toBe(copies);
    expect(await page.locator('main :is(script, img, #marker, a[href^="javascript"])').count()).toBe(0);
  }
  expect(requested.filter((url) => url.includes("marker"))).toEqual([]);

  const saving = page.waitForEvent("download");
  await button(page, /Download .*page.html/).click();
  const saved = await saving;
  expect([saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")]).toEqual(["page.html", tags]);
  const policy = (await page.reload())?.headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toContain("unsafe");
});

test("a double click on Next decision decides nothing", async () => {
  for (const id of ["first", "second"]) await desk.claim(id);
  const page = await desk.signIn("dana");
  await button(page, APPROVE).click();
  await link(page, "Next decision").click();
  await page.waitForURL(/id=second/);

  // One click lands as soon as there is a button, and one later, as the second of a slow pair.
  const clickAtOnce = () =>
    new Promise((resolve) => {
      const look = () =>
        document.querySelector(".choice")
          ? resolve(document.querySelector(".choice").click())
          : requestAnimationFrame(look);
      look();
    });
  await page.evaluate(clickAtOnce);
  await expect.poll(() => button(page, APPROVE).isEnabled()).toBe(true);
  await button(page, APPROVE).dispatchEvent("click", { detail: 2 });
  await page.getByLabel("Comment").fill("Still open.");
  expect(await statusOf("second")).toBe("awaiting_decision");
});

test("Next decision goes on from the open item, and passes over other people's", async () => {
  await desk.claim("skipped");
  await desk.start("anyone", "passed");
  await desk.start("anyone", "opened");
  await desk.claim("not-mine");
  await desk.start("anyone", "wanted");
  const page = await desk.signIn("admin", "inbox?id=opened&all=1");
  for (const next of ["wanted", "passed"]) {
    await button(page, /^Approve/).click();
    await link(page, "Next decision").click();
    await page.waitForURL(new RegExp(`id=${next}`));
  }
});

test("seven quick decisions with a stalled model leave the page working", async () => {
  const ids = Array.from({ length: 7 }, (_, index) => `quick-${index}`);
  for (const id of ids) await desk.start("invoice", id);
  desk.arrange("model-stalls");
  const page = await desk.signIn("dana");
  for (const id of ids) {
    await page.waitForURL(new RegExp(`id=${id}`));
    await button(page, APPROVE).click();
    await shows(page, "The session is still working on it.");
    expect(await verdict(page).getAttribute("data-tone")).toBe("blue");
    if (id !== ids.at(-1)) await link(page, "Next decision").click();
  }
  desk.mend();
  await shows(page, "The session completed in “Paid”.");
  expect(await verdict(page).getAttribute("data-tone")).toBe("green");

  await link(page, "Sessions").click();
  for (const id of ids) await link(page, id).waitFor();
});

test.each([
  ["bank-fails", "You decided this, but something then failed", "The bank did not answer."],
  ["model-fails", "You decided this, but the work did not finish", "The model is out of order."],
] as const)("an approval says what became of it: %s", async (condition, title, cause) => {
  await desk.claim(condition);
  desk.arrange(condition);
  const page = await desk.signIn("dana");
  await button(page, APPROVE).click();
  await shows(page, title);
  await page.reload();
  await shows(verdict(page), cause);
  expect(await verdict(page).getAttribute("data-tone")).toBe("red");
});

test("someone who was away is told that an item timed out, who decided it, or that it was cancelled", async () => {
  await desk.start("rush", "late");
  await desk.claim("taken");
  await desk.post("dana", "sessions/taken/decision", { to: "declined", comment: "No receipt." });
  await desk.claim("dropped");
  await desk.post("admin", "sessions/dropped/cancel");
  await expect.poll(() => statusOf("late")).toBe("completed");

  await shows(await desk.signIn("sam", "inbox?id=late"), "Nobody decided in time");
  const lee = await desk.signIn("lee", "inbox?id=taken");
  await shows(lee, "dana chose “Reject”");
  await shows(lee, "Comment: No receipt.");
  await visit(lee, "inbox?id=dropped");
  await shows(lee, "The session was cancelled");
});

test("an item that was sent back and changed while the connection was lost comes back as a new one", async () => {
  await desk.start("invoice", "changed");
  const page = await desk.signIn("lee");
  await shows(page, "1249.50");
  await page.getByLabel("Comment").fill("About the old total.");
  await desk.kill();
  await page.route("**/v1/**", (route) => route.abort());
  await desk.restart();
  await desk.post("dana", "sessions/changed/decision", { to: "bill", comment: "Add the freight." });
  await page.unrouteAll();

  await shows(page, "2249.50");
  await shows(page, "This is a new request, which is still undecided");
  await shows(page, "Comment: Add the freight.");
  expect(await page.getByLabel("Comment").inputValue()).toBe("");
  await button(page, APPROVE).click();
  await shows(page, "You decided this");
});

test("a child's decision shows the customer's conversation, and how its caller ended", async () => {
  await desk.start("order", "desk", { message: "One standing desk, please." });
  const page = await desk.signIn("dana");
  await shows(page, "One standing desk, please.");
  await button(page, APPROVE).click();
  await shows(page, "The session completed in “Take”.");
  await shows(page, "Your order is complete.");
});

test("the list shows deadlines to the minute, and a comment is kept while its writer looks elsewhere", async () => {
  await desk.start("invoice", "due");
  await desk.claim("other");
  const page = await desk.signIn("dana");
  const list = page.getByRole("navigation", { name: "Decisions" });
  await shows(list, /Times out in 1 hr 5[89] min/);

  await page.getByLabel("Comment").fill("Half a thought");
  await link(list, /other/).click();
  await shows(page, "Taxi: 42");
  expect(await page.getByLabel("Comment").inputValue()).toBe("");
  await page.goBack();
  await page.reload();
  await expect.poll(() => page.getByLabel("Comment").inputValue()).toBe("Half a thought");

  await page.goto(`${desk.origin}/#token=${await desk.tokenOf("lee")}`);
  await page.getByTitle("lee").waitFor();
  expect(await page.getByLabel("Comment").inputValue()).toBe("");
});

test("a decision shows its facts before anything else, and still does once it is decided", async () => {
  await desk.claim("facts");
  const page = await desk.signIn("dana");
  const first = page.locator(".decision-content > header + *");
  await expect.poll(() => first.innerText()).toMatch(/^FACTS\s+Employee\s+kim@example.com\s+Amount\s+42/);
  await button(page, APPROVE).click();
  await shows(page, "You decided this");
  await page.reload();
  await shows(first, "kim@example.com");
});

test("an approver is told of a payment that failed in a script which then carried on", async () => {
  await desk.start("quiet", "swallowed");
  desk.arrange("bank-fails");
  const page = await desk.signIn("dana");
  await button(page, /^Approve/).click();
  await shows(page, "It is not known whether pay took effect.");
  expect(await verdict(page).getAttribute("data-tone")).toBe("red");
});

test("what arrives while a decision waits is shown apart from its facts", async () => {
  await desk.start("invoice", "amended");
  const page = await desk.signIn("dana");
  await shows(page, "1249.50");
  const attachments = [{ name: "credit.txt", content: "Credit note 7" }];
  await desk.start("invoice", "amended", { message: "One more thing.", variables: { discount: 15 }, attachments });
  const arrived = page.locator("section").filter({ hasText: "Arrived since it was asked" });
  for (const text of ["One more thing.", "Discount", "Credit note 7"]) await shows(arrived, text);
});
