import fc from "fast-check";
import { expect, test } from "vitest";
import { FairLane } from "./fair-lane.js";

const settled = () => new Promise((resolve) => setImmediate(resolve));

test("urgent applicants go first, and then senders take turns", async () => {
  const lane = new FairLane(1, { hasShares: false });
  const free = await lane.take({ sender: "a" });
  const order: string[] = [];
  const waits = ["a1", "a2", "a3", "b1", "b2", "c!"].map(async (name) => {
    const leave = await lane.take({ sender: name.charAt(0), isUrgent: name.endsWith("!") });
    order.push(name);
    leave();
  });
  free();
  await Promise.all(waits);
  expect(order).toEqual(["c!", "a1", "b1", "a2", "b2", "a3"]);
});

test("no sender holds every place, the width is kept, and all who do not give up are served", async () => {
  const step = fc.record({ act: fc.constantFrom("take", "take", "take", "free", "abort"), index: fc.nat(40) });
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 2, max: 12 }), fc.array(step, { size: "medium" }), async (width, steps) => {
      const lane = new FairLane(width, { hasShares: true });
      const holding: { sender: string; free(): void }[] = [];
      const controllers: AbortController[] = [];
      let unsettled = 0;
      for (const { act, index } of steps) {
        if (act === "free") holding.splice(index % (holding.length || 1), 1)[0]?.free();
        else if (act === "abort") controllers[index]?.abort();
        else {
          const [sender, controller] = [`s${index % 7 === 0 ? index % 3 : 0}`, new AbortController()];
          controllers.push(controller);
          unsettled++;
          lane
            .take({ sender, isUrgent: index > 30 }, controller.signal)
            .then(
              (free) => holding.push({ sender, free }),
              () => {},
            )
            .finally(() => unsettled--);
        }
        await settled();
        expect(holding.length).toBeLessThanOrEqual(width);
        expect(holding.filter(({ sender }) => sender === holding[0]?.sender).length).toBeLessThan(width);
      }
      while (holding.length > 0) {
        holding.pop()?.free();
        await settled();
      }
      expect([unsettled, lane.isAnyoneWaiting]).toEqual([0, false]);
    }),
    { seed: 17, numRuns: 100 },
  );
});
