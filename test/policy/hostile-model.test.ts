// What holds in every run of every workflow. The rules are restated here from the workflow's text alone.
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { SessionCache } from "../../src/runtime/log/reading.js";
import { fold } from "../../src/session/fold.js";
import { driveAtRandom } from "../support/hostile-driver.js";
import { randomWorkspace, SAMPLE } from "../support/random-workflow.js";

const CONTROLS = ["archmax_advance", "archmax_raise", "archmax_set_variables"];
const AGENT_CONTROLS = [...CONTROLS, "archmax_reset", "archmax_wait"];
const AUTOMATED_CONTROLS = [...CONTROLS, "archmax_get_history"];

function mayCall(workspace, { workflow, state: slug, role }, tool) {
  const { tools, states } = workspace[workflow];
  if ([...tools.forbid_always, ...workspace.main.tools.forbid_always].includes(tool)) return false;
  if (role === "hook") return !AGENT_CONTROLS.includes(tool);
  const state = states[slug];
  if (state.type === "human" || !["state", "interpreter"].includes(role) || state.tools.forbid.includes(tool))
    return false;
  const granted = [...tools.allow_always, ...state.tools.allow].map((entry) => entry.tool ?? entry);
  const controls = state.type === "agent" ? AGENT_CONTROLS : AUTOMATED_CONTROLS;
  return [...granted, ...controls, "plan", ...workspace.essentialTools].includes(tool);
}

function checkCalls(workspace, { session, events, ran }) {
  expect(new Set(ran.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(ran.length);
  for (const call of ran) expect(mayCall(workspace, call.caller, call.tool), JSON.stringify(call)).toBe(true);
  for (const { type, sessionId, state, origin, tool } of events) {
    if (type !== "tool-called") continue;
    const caller = {
      workflow: sessionId.includes("~") ? "child" : "main",
      state,
      role: origin === "hook" ? origin : "state",
    };
    expect(mayCall(workspace, caller, tool), `${tool} by ${JSON.stringify(caller)}`).toBe(true);
  }
  for (const { tool, caller, account, position } of ran) {
    if (tool !== "gamma" || caller.role === "hook" || caller.workflow !== "main") continue;
    expect(account).toBe(fold("s", session.log.slice(0, position)).variables.get("account").value);
  }
}

function checkTrail({ states }, { trail }) {
  let [at, entry] = [];
  for (const { kind, to, reason } of trail) {
    const from = states[at];
    if (kind === "trigger") {
      entry = Object.keys(states).find((slug) => states[slug].triggers?.[reason]);
      expect([entry, at]).toContain(to);
    } else if (kind === "reset") expect([from.type, to]).toEqual(["agent", entry]);
    else if (kind === "on_error") expect(to).toBe(from.on_error);
    else if (kind === "sub-workflow") expect(to).toBe(at);
    else expect([kind, from.transitions.some((edge) => edge.to === to)]).toEqual([from.type, true]);
    at = to;
  }
}

function checkInput({ input, outcome, before, after }) {
  const seeded = (input.delivery ?? input).variables?.account;
  expect([before?.variables.account.value, seeded]).toContain(after.variables.account.value);
  expect([after.variables.account.locked, after.variables.trigger.locked]).toEqual([true, true]);
  expect(["manual", "side", "event"]).toContain(after.variables.trigger.value);

  const added = after.trail.slice(before?.trail.length);
  const decided = added.filter(({ kind }) => kind === "human").map(({ to }) => to);
  expect([[], [input.decision?.target]]).toContainEqual(decided);
  if (before?.status === "awaiting_decision" && !input.decision) {
    expect(added).toEqual([]);
    if (input !== "cancel") expect({ ...after.pending, received: [] }).toEqual({ ...before.pending, received: [] });
  }
  if (outcome) {
    const { kind, disposition, terminal, reply, ...standing } = outcome;
    expect(after).toMatchObject(standing);
  }
}

it("keeps to its surfaces, edges, locks and parks, and its log folds to its live state", {
  timeout: 600_000,
}, async () => {
  const kept = vi.spyOn(SessionCache.prototype, "keep");
  onTestFinished(() => kept.mockRestore());
  const seen = new Set();

  async function afterEach(sent) {
    checkInput(sent);
    const live = new Map(kept.mock.calls.map(([session]) => [session.id, session]));
    kept.mockClear();
    for (const [id, session] of live) expect(fold(id, await sent.store.read(id))).toEqual(session);
  }

  await fc.assert(
    fc.asyncProperty(randomWorkspace, fc.noBias(fc.nat()), async (workspace, seed) => {
      const run = await driveAtRandom(workspace, { seed, inputs: 8, afterEach });
      checkCalls(workspace, run);
      checkTrail(workspace.main, run.session);
      for (const child of run.session.children) checkTrail(workspace.child, child);
      for (const { kind } of run.session.trail) seen.add(kind);
      for (const { caller } of run.ran) seen.add(`${caller.role} call`);
    }),
    SAMPLE,
  );
  const moves = ["trigger", "agent", "code", "grader", "human", "reset", "on_error", "sub-workflow"];
  expect(seen).toEqual(new Set([...moves, "state call", "hook call", "interpreter call"]));
});
