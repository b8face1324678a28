// The one place that decides what an input does to a session: the records that open its turn, or a refusal.
import type { ArchmaxError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { Variable } from "../policy/scope.js";
import { sameJson, seed } from "../policy/variables.js";
import type { Machine, Trigger } from "../spec/machine.js";
import { isAutomated } from "../spec/tool-names.js";
import { placeAttachments } from "./attachments.js";
import {
  DeliveryRefusedError,
  InvalidDecisionTargetError,
  SessionConflictError,
  SessionNotAwaitingInputError,
  SessionNotParkedError,
  SessionOwnershipError,
  StaleDecisionError,
  UnauthorizedDeciderError,
  UnknownSessionError,
  UnknownSessionTriggerError,
} from "./errors.js";
import { canStart, type DecisionInput, type DeliveryInput, type Firing, type Input, type Resumption } from "./input.js";
import { note, sentence } from "./moves.js";
import { isTerminal, stateOf } from "./next-step.js";
import type { Entry, TurnEntry } from "./records.js";
import { exists, openChildCalls, type Session } from "./session.js";
import { type FileSizes, listIssues, measuredIssues } from "./signature-issues.js";
import { type Issue, statusOf } from "./views.js";

/** What `admitInput` needs to know of the world outside the session. */
export interface Circumstances {
  now: number;
  /** The hash of the machine's definition. */
  definition: string;
  newUid(): string;
  fileSizes: FileSizes;
}

export type Admission =
  | { entries: Entry[] }
  /** A start that its workflow or trigger does not take. The sender gets an outcome of the kind `rejected`. */
  | { rejected: string; issues: Issue[] }
  | { error: ArchmaxError };

interface Arrival extends Circumstances {
  session: Session;
  machine: Machine;
  input: Input;
}

type Seeded = Record<string, Variable>;

/** Pure. What is passed down to a parked descendant is admitted there as well, before anything is stored. */
export function admitInput(session: Session, machine: Machine, input: Input, circumstances: Circumstances): Admission {
  const arrival = { session, machine, input, ...circumstances };
  const { content } = input;
  if (content.type !== "firing") return resume(arrival, content);
  if (!session.pending) return start(arrival, content);
  if (session.pending.channel === "decision") return reply(arrival, content);
  const trigger = content.trigger ?? String(session.variables.get("trigger")?.value);
  return resume(arrival, { ...content, type: "delivery", trigger });
}

/** Whether the input is for this session at all. If there is no session yet, `queued` is about to create it. */
export function addressError(session: Session, input: Input, queued?: Input): ArchmaxError | undefined {
  const owner = exists(session) ? session : queued;
  if (!owner) return canStart(input) ? undefined : new UnknownSessionError(session.id);
  if (input.onlyOwn && owner.principal !== input.principal) return new SessionOwnershipError(session.id);
  if (owner.workflow === input.workflow) return undefined;
  return new SessionConflictError(
    `Session '${session.id}' belongs to the workflow '${owner.workflow}', not '${input.workflow}'. Use another session id.`,
  );
}

/** Whether the session stands in the park that `content` would end. */
export function parkError(session: Session, content: Resumption): ArchmaxError | undefined {
  const { id, pending } = session;
  const stands = `it is ${statusOf(session)} in '${session.state}'`;
  if (content.type === "delivery" && pending?.channel !== "input") {
    const remedy = pending ? "Decide it instead." : "Send it a message or a declared trigger instead.";
    return new SessionNotAwaitingInputError(`Session '${id}' is not waiting for input: ${stands}. ${remedy}`);
  }
  if (content.type === "decision" && pending?.channel !== "decision") {
    const remedy = pending ? "Deliver an event to it instead." : "Someone may have decided it already.";
    return new SessionNotParkedError(`Session '${id}' is not waiting for a decision: ${stands}. ${remedy}`);
  }
  if (!pending) return notParked(session);
  if (content.seq === undefined || content.seq === pending.seq) return undefined;
  return new StaleDecisionError(
    `Session '${id}' has moved on since seq ${content.seq}, and now waits in '${pending.state}' at seq ${pending.seq}. Look at it again first.`,
  );
}

function notParked(session: Session): ArchmaxError {
  return new SessionNotParkedError(
    `Session '${session.id}' is not parked: it is ${statusOf(session)} in '${session.state}'. Start its next turn with 'archmax run --session', or send in the SDK.`,
  );
}

function start(arrival: Arrival, firing: Firing): Admission {
  const { session, machine, input } = arrival;
  // A reply names no trigger, and was meant for a park.
  if (firing.trigger === undefined) return { error: notParked(session) };
  const trigger = machine.triggers.get(firing.trigger);
  if (!trigger) return { error: new UnknownSessionTriggerError(machine.slug, firing.trigger, machine.triggers.keys()) };
  if (machine.disabled) {
    const message = `Workflow '${machine.slug}' is disabled, so it starts no new turn. Remove 'disabled' from its workflow.yaml.`;
    return { rejected: message, issues: [{ message }] };
  }

  const { values, placed, said } = placeAttachments(session, firing);
  const issues = measuredIssues(trigger.requires, values, arrival).map(({ name, message }) => ({ name, message }));
  if (issues.length > 0) {
    return { rejected: `The trigger '${trigger.id}' of '${machine.slug}' was refused: ${listIssues(issues)}.`, issues };
  }

  const { parent, principal } = input;
  const created: Entry[] = exists(session)
    ? []
    : [{ type: "created", uid: arrival.newUid(), workflow: machine.slug, parent, principal }];
  const seeded = seed(trigger, session.variables, values);
  const place = startsOver(session, machine, trigger, seeded)
    ? { to: trigger.entry }
    : { to: session.state, stays: true as const };
  return {
    entries: [
      ...created,
      { ...turnEntry(arrival, "turn"), trigger: { id: trigger.id, entry: trigger.entry } },
      ...placed,
      seedsEntry(seeded, trigger.id),
      { type: "move", kind: "trigger", reason: trigger.id, ...place },
      said ?? openingNote(trigger.id, values),
    ],
  };
}

/** Most follow-ups open where the session stands. */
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
function changedFacts(session: Session, machine: Machine, seeded: Seeded): string[] {
  return Object.entries(seeded).flatMap(([name, { value }]) => {
    const held = session.variables.get(name);
    const isFact = held !== undefined && (held.lock !== undefined || machine.variableOwners.has(name));
    return name !== "trigger" && isFact && !sameJson(held.value, value) ? [name] : [];
  });
}

function reply(arrival: Arrival, firing: Firing): Admission {
  const { placed, said } = placeAttachments(arrival.session, firing);
  if (said) return { entries: [turnEntry(arrival, "reply"), ...placed, said] };
  const problem = `Session '${arrival.session.id}' is waiting for a decision, so it takes only a message. Decide it first, or use another session.`;
  return { error: new SessionConflictError(problem) };
}

function resume(arrival: Arrival, content: Resumption): Admission {
  const { session, input } = arrival;
  if (input.target !== undefined && input.target !== session.id) return relay(arrival, input.target, content);
  const error = parkError(session, content);
  if (error) return { error };
  const child = session.pending?.child;
  if (child) return relay(arrival, child.sessionId, { ...content, seq: undefined });
  if (content.type === "delivery") return deliver(arrival, content);
  return content.type === "decision" ? decide(arrival, content) : expire(arrival);
}

function relay(arrival: Arrival, target: string, content: Resumption): Admission {
  const { session } = arrival;
  const call = openChildCalls(session).find(({ child }) => `${target}~`.startsWith(`${child.sessionId}~`));
  if (!call || !session.pending) {
    const problem = `Session '${session.id}' has stopped waiting for '${target}'. Look at it again first.`;
    return { error: new SessionConflictError(problem) };
  }
  const turn = turnEntry(arrival, content.type === "decision" ? "decide" : "deliver");
  const trigger = content.type === "delivery" ? { id: content.trigger } : undefined;
  return { entries: [{ ...turn, trigger, relay: { callId: call.entry.id, target, input: content } }] };
}

function deliver(arrival: Arrival, delivery: DeliveryInput): Admission {
  const { session, machine } = arrival;
  const { values, placed, said } = placeAttachments(session, delivery);
  const seeded = seed(machine.triggers.get(session.trigger.id), session.variables, values);
  const swapped = changedFacts(session, machine, seeded).filter((name) => machine.guardedVariables.has(name));
  if (swapped.length > 0) {
    const problem = `The delivery would change ${quoted(swapped)}, which a guard of session '${session.id}' rests on. Deliver it under another name, or start a new session.`;
    return { error: new DeliveryRefusedError(problem) };
  }
  const names = Object.keys(values);
  const setting = names.length > 0 ? `, setting ${quoted(names)}` : "";
  return {
    entries: [
      ...placed,
      seedsEntry(seeded, delivery.trigger),
      { ...turnEntry(arrival, "deliver"), trigger: { id: delivery.trigger } },
      note("event", `The wait is over: '${delivery.trigger}' arrived${setting}.`),
      ...(said ? [said] : []),
    ],
  };
}

function decide(arrival: Arrival, { target, comment, by }: DecisionInput): Admission {
  const { slug, transitions, approvers } = stateOf(arrival.session, arrival.machine);
  if (!transitions.some(({ to }) => to === target)) {
    const problem = `'${slug}' has no transition to '${target}'. Choose one of ${quoted(transitions.map(({ to }) => to))}.`;
    return { error: new InvalidDecisionTargetError(problem) };
  }
  if (approvers.length > 0 && !approvers.includes(by ?? "")) {
    const problem = by === undefined ? "Say who decides with --by (`by` in the SDK)" : `'${by}' is not one of them`;
    return { error: new UnauthorizedDeciderError(`Only ${quoted(approvers)} may decide '${slug}'. ${problem}.`) };
  }
  const reason = comment?.trim() ? comment : undefined;
  const remark = reason === undefined ? "" : ` Their comment: ${sentence(reason)}`;
  const told = `${by ?? "A person"} decided '${slug}', choosing '${target}'.${remark} You are now in '${target}'.`;
  const move: Entry = { type: "move", to: target, kind: "human", reason, by };
  return { entries: [turnEntry(arrival, "decide"), move, note("decision", told)] };
}

function expire(arrival: Arrival): Admission {
  const { session, machine, now } = arrival;
  const { resumeAt, channel } = session.pending ?? {};
  if (resumeAt === undefined || Date.parse(resumeAt) > now) {
    return { error: new StaleDecisionError(`Session '${session.id}' has no timer that is due.`) };
  }
  if (channel === "input") return deliver(arrival, { type: "delivery", trigger: "timer" });
  const turn = turnEntry(arrival, "deliver");
  const { slug, timeout } = stateOf(session, machine);
  // An edit may have removed the timeout, in which case the session parks again without one.
  if (!timeout) return { entries: [turn] };
  const move: Entry = { type: "move", to: timeout.to, kind: "timeout", reason: "nobody decided in time" };
  const told = `Nobody decided '${slug}' in time, so nothing was approved. You are now in '${timeout.to}'.`;
  return { entries: [turn, move, note("decision", told)] };
}

function turnEntry({ definition, input }: Arrival, disposition: TurnEntry["disposition"]): TurnEntry {
  return { type: "turn", disposition, definition, key: input.key, recursionLimit: input.recursionLimit };
}

function seedsEntry(seeded: Seeded, trigger: string): Entry {
  return { type: "variables", set: { ...seeded, trigger: { value: trigger, lock: "host" } } };
}

const LISTED_VALUE_CHARS = 200;
const LISTED_CHARS = 1_000;

/** Opens a turn that has no message: lists the short scalar inputs, and names the rest. */
function openingNote(trigger: string, inputs: Record<string, unknown>): Entry {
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
