// What a firing, a decision or a delivery writes at the start of its turn.

import { quoted } from "../base/text.js";
import type { Variable } from "../policy/scope.js";
import { sameJson } from "../policy/variables.js";
import type { Machine, Trigger } from "../spec/machine.js";
import { isAutomated } from "../spec/tool-names.js";
import {
  InvalidDecisionTargetError,
  SessionNotAwaitingInputError,
  SessionNotParkedError,
  StaleDecisionError,
  UnauthorizedDeciderError,
} from "./errors.js";
import type { DecisionInput, Resumption } from "./input.js";
import { note, sentence } from "./moves.js";
import { isTerminal, stateOf } from "./next-step.js";
import type { Pending } from "./park.js";
import type { Entry, MoveEntry } from "./records.js";
import { exists, type Session } from "./session.js";
import { statusOf } from "./views.js";

type Seeded = Record<string, Variable>;

/** Where a firing opens: at its trigger's entry, or for most follow-ups where the session stands. */
export function arrival(session: Session, machine: Machine, trigger: Trigger, seeded: Seeded): MoveEntry {
  const move = { type: "move", kind: "trigger", reason: trigger.id } as const;
  return startsOver(session, machine, trigger, seeded)
    ? { ...move, to: trigger.entry }
    : { ...move, to: session.state, stays: true };
}

function startsOver(session: Session, machine: Machine, trigger: Trigger, seeded: Seeded): boolean {
  const state = machine.states.get(session.state);
  if (!exists(session) || !state || session.trigger.entry !== trigger.entry) return true;
  if (isTerminal(state)) {
    const entry = machine.states.get(trigger.entry);
    if (state.type === "code" && session.turn.ending?.kind === "completed") return true;
    if (state.type === "agent" && entry && isAutomated(entry)) return true;
  }
  const approved = (name: string): boolean => session.decided && trigger.requires.some((entry) => entry.name === name);
  return changedFacts(session, machine, seeded).some((name) => machine.guardedVariables.has(name) || approved(name));
}

/** The locked or state-owned variables to which `seeded` gives another value. */
export function changedFacts(session: Session, machine: Machine, seeded: Seeded): string[] {
  return Object.entries(seeded).flatMap(([name, { value }]) => {
    const held = session.variables.get(name);
    const isFact = held !== undefined && (held.lock !== undefined || machine.variableOwners.has(name));
    return name !== "trigger" && isFact && !sameJson(held.value, value) ? [name] : [];
  });
}

/** The park that `input` would end. Throws if the session is not in it. */
export function parkFor(session: Session, input: Resumption): Pending {
  const { id, pending } = session;
  const stands = `it is ${statusOf(session)} in '${session.state}'`;
  if (input.type === "delivery" && pending?.channel !== "input") {
    const remedy = pending ? "Decide it instead." : "Send it a message or a declared trigger instead.";
    throw new SessionNotAwaitingInputError(`Session '${id}' is not waiting for input: ${stands}. ${remedy}`);
  }
  if (input.type === "decision" && pending?.channel !== "decision") {
    const remedy = pending ? "Deliver an event to it instead." : "Someone may have decided it already.";
    throw new SessionNotParkedError(`Session '${id}' is not waiting for a decision: ${stands}. ${remedy}`);
  }
  if (!pending) throw notParked(session);
  if (input.seq !== undefined && input.seq !== pending.seq) {
    throw new StaleDecisionError(
      `Session '${id}' has moved on since seq ${input.seq}, and now waits in '${pending.state}' at seq ${pending.seq}. Look at it again first.`,
    );
  }
  return pending;
}

export function notParked(session: Session): Error {
  return new SessionNotParkedError(
    `Session '${session.id}' is not parked: it is ${statusOf(session)} in '${session.state}'. Start its next turn with 'archmax run --session', or send in the SDK.`,
  );
}

export function decide(session: Session, machine: Machine, { target, comment, by }: DecisionInput): Entry[] {
  const { slug, transitions, approvers } = stateOf(session, machine);
  if (!transitions.some(({ to }) => to === target)) {
    const choices = quoted(transitions.map(({ to }) => to));
    throw new InvalidDecisionTargetError(`'${slug}' has no transition to '${target}'. Choose one of ${choices}.`);
  }
  if (approvers.length > 0 && !approvers.includes(by ?? "")) {
    const problem = by === undefined ? "Say who decides with --by (`by` in the SDK)" : `'${by}' is not one of them`;
    throw new UnauthorizedDeciderError(`Only ${quoted(approvers)} may decide '${slug}'. ${problem}.`);
  }
  const reason = comment?.trim() ? comment : undefined;
  const remark = reason === undefined ? "" : ` Their comment: ${sentence(reason)}`;
  return [
    { type: "move", to: target, kind: "human", reason, by },
    note(
      "decision",
      `${by ?? "A person"} decided '${slug}', choosing '${target}'.${remark} You are now in '${target}'.`,
    ),
  ];
}

/** A human state's timeout. An edit may have removed it, in which case the session parks again without one. */
export function expire(session: Session, machine: Machine): Entry[] {
  const { slug, timeout } = stateOf(session, machine);
  if (!timeout) return [];
  return [
    { type: "move", to: timeout.to, kind: "timeout", reason: "nobody decided in time" },
    note("decision", `Nobody decided '${slug}' in time, so nothing was approved. You are now in '${timeout.to}'.`),
  ];
}

const LISTED_VALUE_CHARS = 200;
const LISTED_CHARS = 1_000;

/** Opens a turn that has no message: lists the short scalar inputs, and names the rest. */
export function openingNote(trigger: string, inputs: Record<string, unknown>): Entry {
  const listed: string[] = [];
  const named: string[] = [];
  let room = LISTED_CHARS;
  for (const [name, value] of Object.entries(inputs)) {
    const length = typeof value === "object" && value !== null ? Number.POSITIVE_INFINITY : String(value).length;
    if (length > Math.min(LISTED_VALUE_CHARS, room)) {
      named.push(name);
    } else {
      listed.push(`${name} = ${JSON.stringify(value)}`);
      room -= length;
    }
  }
  return note(
    "opening",
    [
      `The trigger '${trigger}' opened this turn, with no message. Follow the state's instructions.`,
      ...(listed.length > 0 ? [`Inputs: ${listed.join("; ")}.`] : []),
      ...(named.length > 0 ? [`Read these with archmax_get_variables: ${named.join(", ")}.`] : []),
    ].join(" "),
  );
}
