// A quick, fixed sample of the histories that the soak plays in their thousands.
import { expect, it } from "vitest";
import * as archmax from "../../src/index.js";
import { drive } from "./drive.mjs";

it.each([
  [
    "pays only on a decision of its own and with the facts that were shown, and drops no input",
    { target: "approvals", histories: 200 },
    ["approval.spent", "approval.frozen", "guarantee.broken"],
  ],
  [
    "runs no confirmed call without its own yes, and passes no limit",
    { target: "rules", histories: 100 },
    ["rule.limit", "confirm.withdrawn", "confirm.declined"],
  ],
])("%s", { timeout: 300_000 }, async (_, sample, rules) => {
  const { violations, figures } = await drive(archmax, { ...sample, seed: 1 });
  expect(violations).toEqual([]);
  const reached = ["payments", "cancels", "deaths", ...rules.map((rule) => `blocked by ${rule}`)];
  for (const label of reached) expect(figures[label], label).toBeGreaterThan(2);
});
