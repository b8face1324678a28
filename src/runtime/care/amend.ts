// After an edit, a pending decision is shown, listed and judged as today's workflow has it.
import { sameJson } from "../../policy/variables.js";
import { SENDER } from "../../session/deciders.js";
import { STEP } from "../../session/moves.js";
import { type Pending, parkUnder } from "../../session/park.js";
import { isRunning } from "../../session/session.js";
import type { Machine } from "../../spec/machine.js";
import type { Host } from "../host.js";
import { todaysDefinition } from "../log/definitions.js";
import { hold } from "../log/hold.js";
import { headsOf } from "../log/listing.js";

export async function withTodaysTerms<View extends { workflow: string; pending?: Pending }>(
  host: Host,
  view: View,
): Promise<View> {
  const { workflow, pending } = view;
  if (pending?.channel !== "decision") return view;
  const today = await todaysDefinition(host, pending.child?.workflow ?? workflow);
  return { ...view, pending: structuredClone(parkUnder(today?.machine, pending)) };
}

/** Moves each pending decision whose approvers have been edited into the inboxes of today's. */
export async function amendDecisions(host: Host): Promise<void> {
  for await (const head of headsOf(host, { decidableBy: true, order: "waiting" })) {
    const today = await todaysDefinition(host, head.workflow);
    const lists = today ? approverListsIn(today.machine, head.state) : [];
    if (!today || lists.length === 0 || lists.some((list) => sameJson(list, head.approvers))) continue;
    await hold(host, head.sessionId, undefined, async (journal) => {
      const { pending } = journal.session;
      if (!pending || pending.child || isRunning(journal.session)) return;
      const amended = parkUnder(today.machine, pending);
      if (amended === pending) return;
      journal.attach(today.snapshot);
      const definition = today.snapshot.hash;
      journal.record([{ type: "amended", pending: amended, definition }, STEP]);
    });
  }
}

/** Whom a park in that state can ask: a human state's approvers, or those of a rule. */
function approverListsIn({ states, rules }: Machine, slug: string): string[][] {
  const state = states.get(slug);
  if (state?.type === "human") return [state.approvers];
  return rules.flatMap(({ confirm }) => (confirm ? [confirm.decider === "staff" ? confirm.by : [SENDER]] : []));
}
