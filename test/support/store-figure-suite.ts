import { expect, it } from "vitest";
import type { Figure } from "../../src/store/port.js";
import { type Handles, headOf, save } from "./store-fixtures.js";

const figure = (fields: Partial<Figure> = {}): Figure => ({
  span: "hour",
  start: 100,
  workflow: "a",
  name: "turns",
  label: "nul\0",
  value: 1.5,
  ...fields,
});

export function figureSuite(handles: Handles): void {
  it("adds up what several processes count, and drops only old hours", async () => {
    const { store, other } = handles;
    expect([await store.figures.read({ span: "all", from: 0 }), await store.figures.backlogs()]).toEqual([[], []]);
    const figures = [figure(), figure({ workflow: "b" }), figure({ span: "day" }), figure({ start: 200 })];
    await Promise.all(
      [1, 2, 3].flatMap(() => [store.figures.add(figures, 0), other.figures.add(figures.toReversed(), 0)]),
    );
    expect(await store.figures.read({ span: "hour", from: 0, workflow: "b" })).toEqual([
      figure({ workflow: "b", value: 9 }),
    ]);
    expect(await store.figures.read({ span: "hour", from: 101 })).toEqual([figure({ start: 200, value: 9 })]);

    await store.figures.add([], 200);
    expect(await other.figures.read({ span: "hour", from: 0 })).toHaveLength(1);
    expect(await other.figures.read({ span: "day", from: 0 })).toHaveLength(1);
  });

  it("counts what waits by workflow, sender and session", async () => {
    const { store, other } = handles;
    const waiting = { workflow: "a", status: "awaiting_decision", approvers: ["dana", "eve"], updatedAt: 900 } as const;
    await save(store, "s1", { head: headOf("s1", { ...waiting, parkedAt: 500 }) });
    await save(store, "s2", { head: headOf("s2", { ...waiting, parkedAt: 700 }) });
    await save(store, "s3", { head: headOf("s3", { workflow: "a", asked: [["dana"]] }) });
    for (const [id, sessionId, workflow, sender] of ["1 s1 a x", "2 s1 a y", "3 s9 b x"].map((row) => row.split(" "))) {
      await store.enqueue({ id, sessionId, workflow, sender, body: null }, []);
    }
    expect((await other.figures.backlogs()).sort((left, right) => right.queued - left.queued)).toEqual([
      { workflow: "a", queued: 2, waiting: 2, waitingSince: 500 },
      { workflow: "b", queued: 1, waiting: 0 },
    ]);
    const parts = [undefined, { sender: "x" }, { sender: "y" }, { sessionId: "s1" }, { sessionId: "s2" }];
    expect(await Promise.all(parts.map((part) => other.queueLength(part)))).toEqual([3, 2, 1, 2, 0]);
  });
}
