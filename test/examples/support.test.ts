import { cpSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { archmax, workspace } from "../support/workspace.js";

/** A copy, without the sessions and settings of anyone who has tried the example. */
function supportDesk() {
  const root = workspace();
  const filter = (path: string) => !["sessions", ".env"].includes(basename(path));
  cpSync(fileURLToPath(new URL("../../examples/support", import.meta.url)), root, { recursive: true, filter });
  return root;
}

it("is valid, with no warning", async () => {
  expect((await archmax(supportDesk(), ["validate", "--json"])).json()).toEqual({ valid: true, diagnostics: [] });
});

it("has cases that pass with no endpoint, and cover every state and edge", async () => {
  const report = (await archmax(supportDesk(), ["test", "--json"])).json();
  expect(report.cases.filter(({ status, warnings }) => status !== "passed" || warnings.length > 0)).toEqual([]);
  expect(report.coverage.percent).toBe(100);
});

it("fans out, is sent back by its grader, and replays as a case", async () => {
  const root = supportDesk();
  const late = ["--trigger", "orders_delayed", "--variables", '{"order_ids":["ORD-1002","ORD-1003"]}'];
  const { returns, trail } = (await archmax(root, ["run", "support", ...late, "--session", "late", "--json"])).json();
  expect(returns).toEqual({ report: "scratchpad/notices.md" });
  expect(trail.filter(({ kind }) => kind === "grader").map(({ to }) => to)).toEqual(["draft-notices", "file-notices"]);
  expect((await archmax(root, ["case", "late", "--json"])).json().result).toMatchObject({ status: "passed" });
});
