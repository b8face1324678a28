import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/workspace.js";
import { button, isInView, link, PHONE, sharedDesk, shows, tab, visit } from "./console-desk.js";

/** A tree of 63 states, far wider than the screen. */
const branches = Array.from({ length: 63 }, (_, index) => [
  `step-${index}`,
  {
    instructions: "Go on.",
    transitions:
      index < 31 ? [1, 2].map((side) => ({ to: `step-${2 * index + side}`, description: "Next." })) : undefined,
    triggers: index === 31 ? { side: {} } : index === 0 ? { manual: {} } : undefined,
  },
]);

const desk = sharedDesk({ "workflows/large/workflow.yaml": { states: Object.fromEntries(branches) } });

function copyClaimAs(slug: string) {
  const folder = join(desk.root, "workflows", slug);
  cpSync(join(desk.root, "workflows/claim"), folder, { recursive: true });
  return folder;
}

test("a state shows its tools and guards, and is found again by its address", async () => {
  const page = await desk.signIn("admin", "workflows?id=claim");
  await button(page, "intake, agent").press("Enter");
  await page.waitForURL(/tab=state&state=intake/);
  await page.reload();
  await page.getByText("find_employee", { exact: true }).waitFor();
  await shows(page, "${{employee}}");
});

test("a workflow that is broken or deleted says so on its page and in the list, and claims no broken guarantee", async () => {
  const folder = copyClaimAs("fragile");
  const list = await desk.signIn("admin", "workflows");
  const card = list.getByRole("listitem").filter({ hasText: "fragile" });
  await shows(card, "Ready");
  const page = await desk.signIn("admin", "workflows?id=fragile");
  await tab(page, "Checks").click();
  await shows(page, "Proved for every path");

  const yaml = readFileSync(join(folder, "workflow.yaml"), "utf8");
  writeFiles(folder, { "workflow.yaml": yaml.replace("allow: [write_file]", "allow: [write_file, pay]") });
  await shows(page, "Broken by the latest edit");
  await shows(page, /workflow\.yaml:5:\d+/);
  expect(await page.getByText("Proved").count()).toBe(0);
  await shows(card, "Last good version");

  rmSync(folder, { recursive: true });
  await shows(page, "There is no workflow 'fragile'");
  await card.waitFor({ state: "detached" });
});

test("a large graph opens on its first trigger, and follows the selection", async () => {
  const page = await desk.signIn("admin", "workflows?id=large");
  await expect.poll(() => isInView(button(page, /^manual, trigger/))).toBe(true);
  await button(page, "step-0, agent").click();
  for (const slug of ["step-2", "step-6", "step-14"]) {
    await button(page, `${slug} Next.`).click();
    await expect.poll(() => isInView(button(page, `${slug}, agent`))).toBe(true);
  }
});

test("on a phone, a state that is tapped shows its details", async () => {
  const page = await desk.signIn("admin", "workflows?id=large", PHONE);
  await button(page, "step-0, agent").tap();
  await expect.poll(() => isInView(page.getByRole("heading", { name: "step-0" }))).toBe(true);
});

test("a tool leads to the states, hooks and children that can call it, and a state to what its hooks call", async () => {
  const page = await desk.signIn("admin", "workflows?id=ways&tab=tools&tool=pay");
  await shows(page, "'pay' is limited to 2 calls in a session");
  expect(await page.getByRole("tabpanel").getByRole("listitem").allTextContents()).toEqual([
    "direct directly",
    "hooked by its before hook hooks/top-up.js",
    "delegating through the sub-workflow invoice, in paid",
  ]);
  expect(await page.locator('.node[data-faded="false"] .node-name').allTextContents()).toHaveLength(3);

  await link(page, "hooked").click();
  await shows(page, "pay by its before hook hooks/top-up.js");
  await link(page, "pay").click();
  await link(page, "invoice").click();
  await shows(page, "Proved for every path");
});

test("triggers show their webhooks and their next times, and one that can never fire is a warning", async () => {
  const page = await desk.signIn("admin", "workflows?id=ways&tab=triggers");
  const trigger = (id: string) => page.getByRole("listitem").filter({ has: page.getByText(id, { exact: true }) });
  await shows(trigger("paid"), `${desk.origin}/hooks/ways/paid Open`);
  await shows(trigger("ticket"), `${desk.origin}/hooks/ways/ticket Closed`);
  await shows(trigger("morning"), "Asia/Tokyo");
  await shows(trigger("morning"), /9:00:00.AM GMT\+9 \(in /);
  await shows(trigger("never"), "never fires");

  await tab(page, "Checks").click();
  await shows(page, "connections have no 'helpdesk'");
  expect(await page.getByText("never fires").count()).toBe(1);
  await visit(page, "workflows");
  await expect.poll(() => page.getByText("Cannot fire").count()).toBe(2);
});

test("an overview charts a workflow's volume, endings, blocked calls, waiting time, cost and cache share", async () => {
  for (const id of ["paid", "waiting", "crashed"]) await desk.claim(id);
  await desk.post("dana", "sessions/paid/decision", { to: "paid" });
  desk.arrange("model-fails");
  await desk.post("dana", "sessions/crashed/decision", { to: "paid" });
  const page = await desk.signIn("admin", "workflows?id=claim");
  await link(page, "Overview").click();
  const tile = (name: string) => page.getByRole("region", { name });

  await shows(tile("Volume"), "5 turns");
  const heights = await tile("Volume")
    .locator("i")
    .evaluateAll((parts) => parts.map((part) => Number.parseFloat(part.style.height)));
  expect(heights.filter(Boolean)).toEqual([20, 60, 20]);
  await shows(tile("Endings"), "Left waiting 3");
  await shows(tile("Blocked calls"), "tool.arguments 3");
  await shows(tile("Waiting time"), "1 waiting");
  await shows(tile("Waiting time"), "Median wait for a decision");
  await shows(tile("Cost"), "$0.011");
  await shows(tile("Cache share").locator(".headline"), "50%");

  await page.getByLabel("Period").selectOption("Last 24 hours");
  await shows(page, "By the hour.");
  expect(page.url()).toContain("since=24h");
});
