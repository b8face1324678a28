// Declares every guarantee that the prover accepts of a random workflow, and tries to break one in the real runtime.
import fc from "fast-check";
import { expect, it } from "vitest";
import { driveAtRandom } from "../support/hostile-driver.js";
import { CHILD_TOOL, filesOf, HOST_TOOLS, randomWorkspace, SAMPLE } from "../support/random-workflow.js";
import { recording, rig } from "../support/rig.js";

const TRANSITIONS = ["agent", "code", "grader", "human"];

function candidatesFor({ states }) {
  const milestones = Object.entries(states).flatMap(([state, { transitions }]) =>
    transitions.length === 0 ? [] : [state, ...transitions.map(({ to }) => ({ state, to }))],
  );
  const subjects = [
    ...[...HOST_TOOLS, CHILD_TOOL].map((tool) => ({ tool })),
    ...Object.keys(states).map((state) => ({ state })),
  ];
  return subjects.flatMap((subject) => milestones.map((after) => ({ ...subject, after })));
}

async function proved(workspace, guarantees) {
  const tools = Object.fromEntries(["plan", ...HOST_TOOLS].map((name) => [name, recording()]));
  const site = rig(filesOf({ ...workspace, main: { ...workspace.main, guarantees } }));
  const runtime = await site.openRuntime({ tools, essentialTools: ["plan", ...workspace.essentialTools] });
  let left = guarantees;
  // A guarantee about a tool that nothing grants is an error of another kind, which is reported before any proof.
  for (let pass = 0; pass < 2; pass++) {
    const errors = (await runtime.validate("main")).filter(({ severity }) => severity === "error");
    const broken = new Set(errors.map(({ field }) => Number(field.split(".")[1])));
    left = left.filter((_, index) => !broken.has(index));
    site.edit({ main: { ...workspace.main, guarantees: left } });
  }
  return left;
}

/** Each entry into a state and each call, with the edges taken since the last opening at an entry state or reset. */
function happenings({ session: { log }, ran }) {
  const found = [];
  let [at, edges] = [undefined, []];
  for (const [index, record] of log.entries()) {
    if (record.type === "move" && !record.stays) {
      if (record.kind === "trigger" || record.kind === "reset") edges = [];
      if (TRANSITIONS.includes(record.kind)) edges = [...edges, { state: at, to: record.to }];
      at = record.to;
      found.push({ state: at, edges });
    }
    if (record.type === "child") found.push({ tool: CHILD_TOOL, edges });
    for (const { tool, position } of ran) if (position === index + 1) found.push({ tool, edges });
  }
  return found;
}

function keeps({ after }, { edges }) {
  return edges.some(({ state, to }) => state === after || (state === after.state && to === after.to));
}

it("never sees a proved guarantee violated, and does see unproved ones", { timeout: 600_000 }, async () => {
  const tally = { toolsKept: 0, statesKept: 0, unprovedBroken: 0 };
  await fc.assert(
    fc.asyncProperty(randomWorkspace, fc.noBias(fc.nat()), async (workspace, seed) => {
      const candidates = candidatesFor(workspace.main);
      const guarantees = await proved(workspace, candidates);
      const run = await driveAtRandom({ ...workspace, main: { ...workspace.main, guarantees } }, { seed, inputs: 8 });

      for (const happening of happenings(run)) {
        for (const candidate of candidates) {
          if (candidate.tool !== happening.tool || candidate.state !== happening.state) continue;
          const kept = keeps(candidate, happening);
          if (guarantees.includes(candidate)) {
            expect(kept, JSON.stringify({ candidate, happening })).toBe(true);
            tally[candidate.tool ? "toolsKept" : "statesKept"]++;
          } else if (!kept) tally.unprovedBroken++;
        }
      }
    }),
    SAMPLE,
  );
  expect(Math.min(...Object.values(tally)), JSON.stringify(tally)).toBeGreaterThan(10);
});
