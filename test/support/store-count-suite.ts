import fc from "fast-check";
import { expect, it } from "vitest";
import type { Commit, SessionStore } from "../../src/store/port.js";
import { erase, type Handles, headOf } from "./store-fixtures.js";

const ceiling = (counter: string, amount: number | string, most: number | string, rest = {}) => ({
  counter,
  counters: [counter],
  amount: String(amount),
  most: String(most),
  ...rest,
});
const tally = (call: string, ...ceilings) => ({ call, at: 1, ceilings });

async function commit(store: SessionStore, parts: Partial<Commit>, sessionId = "s") {
  const claim = await store.claim(sessionId);
  return claim.append({ records: ["intent"], head: headOf(sessionId), release: true, ...parts });
}

export function countSuite(handles: Handles): void {
  it("counts a call under all of its ceilings or none, once, and keeps the count when its session is erased", async () => {
    const { store, other } = handles;
    expect(await store.exceededBy(tally("a", ceiling("sum", 11, 10)))).toBe(0);
    const first = tally("a", ceiling("calls", 1, 2), ceiling("sum", 6, 10), ceiling("sum", 6, 20));
    expect([await commit(store, { tally: first }), await commit(other, { tally: first })]).toEqual([
      undefined,
      undefined,
    ]);
    expect(await commit(other, { tally: tally("b", ceiling("calls", 1, 2), ceiling("sum", 5, 10)) })).toBe(1);
    expect(await store.read("s")).toHaveLength(3);
    await erase(store, "s");
    expect(await store.exceededBy(tally("c", ceiling("calls", 1, 2), ceiling("sum", 4, 10)))).toBeUndefined();
    expect(await store.exceededBy(tally("c", ceiling("new", 5, 10, { counters: ["new", "sum"] })))).toBe(0);
  });

  it("admits no more than the ceiling of many that race", async () => {
    const racing = Array.from({ length: 24 }, (_, index) => {
      const ceilings = [ceiling("x", 1, 5), ceiling("y", 1, 7)];
      const own = tally(`call${index}`, ...(index % 3 ? ceilings : ceilings.reverse()));
      return commit(index % 2 ? handles.store : handles.other, { tally: own }, `s${index}`);
    });
    expect((await Promise.all(racing)).filter((exceeded) => exceeded === undefined)).toHaveLength(5);
  });

  it("adds amounts of any size exactly", async () => {
    const most = 10n ** 40n;
    await commit(handles.store, { tally: tally("a", ceiling("sum", `${most - 1n}`, `${most}`)) });
    const exceeded = (amount: number) => handles.store.exceededBy(tally("b", ceiling("sum", amount, `${most}`)));
    expect([await exceeded(1), await exceeded(2)]).toEqual([undefined, 0]);
  });

  it("agrees with a plain list, in any order of times and with counts given back", async () => {
    const small = fc.integer({ min: 0, max: 6 });
    const step = fc.record({ call: small, at: small, amount: small, window: fc.option(small), back: fc.boolean() });
    let round = 0;
    const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 20 }), async (steps) => {
      const counter = `round${round++}`;
      const kept = new Map<string, { at: number; amount: number }>();
      for (const { at, amount, window, back, ...rest } of steps) {
        const call = `${counter}-${rest.call}`;
        if (back) kept.delete(call);
        const since = window === null ? undefined : at - window;
        const used = [...kept.values()].reduce((sum, each) => sum + (each.at > (since ?? -1) ? each.amount : 0), 0);
        const fits = kept.has(call) || used + amount <= 9;
        const parts = {
          tally: { call, at, ceilings: [ceiling(counter, amount, 9, { since })] },
          giveBack: back ? [call] : [],
        };
        expect(await commit(handles.store, parts)).toBe(fits ? undefined : 0);
        if (fits && !kept.has(call)) kept.set(call, { at, amount });
      }
    });
    await fc.assert(property, { seed: 15, numRuns: 12 });
  });
}
