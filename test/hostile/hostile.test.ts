// A quick, fixed sample of the histories that the soak plays in their thousands.
import { expect, it } from "vitest";
import * as archmax from "../../src/index.js";
import { drive } from "./drive.mjs";

it("pays only on a decision of its own and with the facts that were shown, and drops no input", async () => {
  const { violations, figures } = await drive(archmax, { target: "approvals", seed: 1, histories: 200 });
  expect(violations).toEqual([]);
  const reached = [
    "payments",
    "cancels",
    "edits",
    "blocked by approval.spent",
    "blocked by approval.frozen",
    "blocked by guarantee.broken",
  ];
  for (const label of reached) expect(figures[label], label).toBeGreaterThan(2);
}, 300_000);
