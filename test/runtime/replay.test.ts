import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { workspace } from "../support/workspace.js";

const user = (content) => ({ role: "user", content });
const says = (content) => ({ role: "assistant", content });
const looksUp = (args, result, content = null) => [
  {
    role: "assistant",
    content,
    tool_calls: [{ id: "same", function: { name: "look_up", arguments: JSON.stringify(args) } }],
  },
  { role: "tool", tool_call_id: "same", content: result },
];

function replay(...trajs) {
  const system = { role: "system", content: "Look things up." };
  const recordings = trajs.map((traj, trial) => ({ task_id: 0, trial, traj: [system, ...traj] }));
  const file = join(workspace({ "conversations.json": recordings }), "conversations.json");
  return spawnSync(process.execPath, ["bench/replay.mjs", file], { encoding: "utf8", timeout: 50_000 });
}

it("replays a repeated call id, an empty result and both ways that a recording ends", () => {
  const { status, stdout } = replay(
    [
      user("Hi"),
      ...looksUp({ id: "a" }, "", "One moment."),
      ...looksUp({ id: "b" }, "B"),
      says("It is B."),
      user("Bye"),
    ],
    [user("Hi"), ...looksUp({ id: "c" }, "C")],
  );
  expect(stdout).toMatch(/came out as recorded.*Over 5 steps.*CPU per step +[\d.]+ ms/s);
  expect(status).toBe(0);
});

it("fails, and gives no timing, when a call does not come out as recorded", () => {
  const { status, stdout } = replay([user("Hi"), ...looksUp({ id: "${{trigger}}" }, "A"), says("It is A.")]);
  expect(stdout).toMatch(/call 1: recorded .*trigger.*, got .*manual/);
  expect(stdout).not.toContain("CPU per step");
  expect(status).toBe(1);
});

it("refuses a file with no recordings", () => {
  expect(replay()).toMatchObject({ status: 2, stderr: expect.stringContaining("must hold an array") });
});
