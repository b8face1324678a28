import { describe, expect, test } from "vitest";
import { outcomeOfError } from "../../src/index.js";
import { code, edges, flow, go, manual } from "../support/flow.js";

const states = { a: code("a", { ...manual, transitions: edges("a") }) };
const endless = async () => (await flow({ states }, { scripts: { a: go("a") } })).agent.workflow;
const stepsTaken = (turn: Promise<unknown>) => turn.catch((error) => (outcomeOfError(error)?.trail.length ?? 0) - 1);

describe("a turn's recursionLimit", () => {
  test("holds when the turn is resumed, unless the resume gives another", async () => {
    const workflow = await endless();
    expect(await stepsTaken(workflow.send("s", {}, { recursionLimit: 7 }))).toBe(7);
    await workflow.fork("s", { at: 3, sessionId: "kept" });
    await workflow.fork("s", { at: 3, sessionId: "raised" });
    expect(await stepsTaken(workflow.resume("kept"))).toBe(7);
    expect(await stepsTaken(workflow.resume("raised", { recursionLimit: 9 }))).toBe(9);
  });

  test("waits in the queue with its firing", async () => {
    const workflow = await endless();
    await workflow.enqueue("s", {}, { recursionLimit: 5 });
    expect(await stepsTaken(workflow.resume("s"))).toBe(5);
  });
});
