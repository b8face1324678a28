// How a decision or a failure is written into the log.
import type { State } from "../spec/machine.js";
import type { NoteKind } from "./history.js";
import type { ChosenMove, EndEntry, Ending, Entry } from "./records.js";

/** Closes a step. */
export const STEP: Entry = { type: "step" };

export function note(kind: NoteKind, text: string): Entry {
  return { type: "note", kind, text: `[${kind}] ${text}` };
}

export function end(ending: Ending): EndEntry {
  if (ending.kind !== "parked" || ending.pending.channel !== "decision" || ending.pending.child) {
    return { type: "end", ending };
  }
  const { facts, ...pending } = ending.pending;
  return { type: "end", ending: { kind: "parked", pending } };
}

export function isCancellation(ending: EndEntry["ending"] | undefined): boolean {
  return ending?.kind === "failed" && ending.code === "turn-cancelled";
}

/** `text` with a closing full stop, unless it ends a sentence already. */
export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** Carries out what the agent, a grader or a script decided in `state`. */
export function carryOut(state: State, decision: ChosenMove): Entry[] {
  const kind = state.type === "grader" || state.type === "code" ? state.type : "agent";
  const decider = kind === "grader" ? `The '${state.slug}' grader` : `'${state.slug}'`;
  const explain = (text: string): Entry[] => (kind === "agent" ? [] : [note(kind, `${decider} ${text}`)]);

  switch (decision.type) {
    case "advance": {
      const { to, reason, evidence, message } = decision;
      const told = message === undefined ? "" : ` It told the person: ${JSON.stringify(message)}.`;
      return [
        ...said(message),
        { type: "move", to, kind, reason, evidence, admitted: true },
        ...explain(`moved the run to '${to}': ${sentence(reason)}${told} You are now in '${to}'.`),
      ];
    }
    case "raise": {
      const { code, reason } = decision;
      return [
        { type: "raised", code, reason },
        ...explain(`ended the session as failed ('${code}'): ${reason}`),
        end({ kind: "failed", code, reason }),
      ];
    }
    case "reset":
      return [{ type: "move", to: decision.to, kind: "reset", reason: decision.reason }];
    case "wait":
      return [...said(decision.message), { type: "wait", reason: decision.reason, resumeAt: decision.resumeAt }];
  }
}

function said(text: string | undefined): Entry[] {
  return text === undefined ? [] : [{ type: "said", text }];
}

/** A failed state routes to its `on_error`; without one, the turn is rejected. */
export function routeFailure(state: State, reason: string): Entry[] {
  const to = state.onError;
  if (to === undefined) return [end({ kind: "rejected", reason })];
  return [
    { type: "move", to, kind: "on_error", reason },
    note("error", `'${state.slug}' failed: ${sentence(reason)} You are now in '${to}'.`),
  ];
}
