// After an edit, a pending decision is shown, listed and judged as today's workflow has it.
import { sameJson } from "../../policy/variables.js";
import { STEP } from "../../session/moves.js";
import { type Pending, parkUnder } from "../../session/park.js";
import { isRunning } from "../../session/session.js";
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
    const state = today?.machine.states.get(head.state);
    if (!today || state?.type !== "human" || sameJson(state.approvers, head.approvers)) continue;
    await hold(host, head.sessionId, undefined, async (journal) => {
      const { pending } = journal.session;
      if (!pending || pending.child || isRunning(journal.session)) return;
      journal.attach(today.snapshot);
      const definition = today.snapshot.hash;
      journal.record([{ type: "amended", pending: parkUnder(today.machine, pending), definition }, STEP]);
    });
  }
}
