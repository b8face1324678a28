// The one place that decides what an input does to a session: the records that open its turn, or a refusal.
import { type ArchmaxError, InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { Variable } from "../policy/scope.js";
import { seed } from "../policy/variables.js";
import type { Machine, Trigger } from "../spec/machine.js";
import { isRefusal } from "../spec/routes.js";
import { inputsOf } from "../spec/signature.js";
import { isAutomated } from "../spec/tool-names.js";
import { decideCall, expireCall, withdrawCalls } from "./admit-confirmation.js";
import { speaks } from "./attachments.js";
import { isForUser, isYes } from "./confirmation.js";
import { mayDecide, SENDER, userNameOf } from "./deciders.js";
import { hasActed } from "./effects.js";
import {
  DeliveryRefusedError,
  InvalidDecisionTargetError,
  SessionConflictError,
  StaleDecisionError,
  UnauthorizedDeciderError,
  UnknownSessionTriggerError,
} from "./errors.js";
import { type Frozen, frozenAmong, refuseFrozen } from "./guarantees.js";
import type { DecisionInput, DeliveryInput, Firing, Input, Resumption } from "./input.js";
import { cancelledInLine, decisionError, notParked, parkError } from "./misdirected-input.js";
import { isCancellation, note, sentence } from "./moves.js";
import { isTerminal, stateOf } from "./next-step.js";
import { changedFacts, listValues, newIn, type Offer, offerIssues, offerOf } from "./offer.js";
import type { PendingDecision } from "./park.js";
import type { Entry, TurnEntry } from "./records.js";
import { retryError, retryNotes } from "./retry.js";
import { exists, openChildCalls, type Session } from "./session.js";
import { type FileSizes, listIssues } from "./signature-issues.js";
import type { Issue } from "./views.js";

/** What `admitInput` needs to know of the world outside the session. */
export interface Circumstances {
  now: number;
  /** The hash of the machine's definition. */
  definition: string;
  newUid(): string;
  fileSizes: FileSizes;
  /** What an approval that has not been used rests on. */
  frozen: Frozen;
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

/** Pure. What is passed down to a parked descendant is admitted there as well, before anything is stored. */
export function admitInput(session: Session, machine: Machine, input: Input, circumstances: Circumstances): Admission {
  const admission = admit({ session, machine, input, ...circumstances });
  const isAnothers = !session.parent && input.principal !== session.principal && userNameOf(session.principal);
  if (!isAnothers || !("entries" in admission)) return admission;
  const sender = input.principal ?? "host";
  const signed = (entry: Entry): Entry => {
    if (entry.type === "turn" && entry.relay) return { ...entry, relay: { ...entry.relay, sender } };
    return entry.type === "message" ? { ...entry, sender } : entry;
  };
  return { entries: admission.entries.map(signed) };
}

function admit(arrival: Arrival): Admission {
  const { session, input } = arrival;
  const { content, sentAt = arrival.now } = input;
  if (session.cancelledAt !== undefined && sentAt < session.cancelledAt && session.cancelledAt <= arrival.now) {
    return { error: cancelledInLine(session) };
  }
  if (content.type === "retry") return retry(arrival);
  if (input.target !== undefined && input.target !== session.id) return relay(arrival, input.target, content);
  if (content.type !== "firing") return resume(arrival, content);
  if (!session.pending) return start(arrival, content);
  return session.pending.channel === "decision" ? keep(arrival, content) : endWait(arrival, content);
}

function start(arrival: Arrival, firing: Firing): Admission {
  const { session, machine, input } = arrival;
  // A reply names no trigger, and was meant for a park.
  if (firing.trigger === undefined && !firing.followUp) return { error: notParked(session) };
  const offer = offerOf(session, machine, firing);
  const { trigger, values, placed, said } = offer;
  if (!trigger) {
    const id = firing.trigger ?? session.trigger.id;
    return { error: new UnknownSessionTriggerError(machine.slug, id, machine.triggers.keys()) };
  }
  if (machine.disabled) {
    const message = `Workflow '${machine.slug}' is disabled, so it starts no new turn. Remove 'disabled' from its workflow.yaml.`;
    return { rejected: message, issues: [{ message }] };
  }
  const issues = offerIssues(machine, offer, trigger.requires, arrival);
  if (issues.length > 0) {
    return { rejected: `The trigger '${trigger.id}' of '${machine.slug}' was refused: ${listIssues(issues)}.`, issues };
  }

  const { parent, principal } = input;
  const created: Entry[] = exists(session)
    ? []
    : [{ type: "created", uid: arrival.newUid(), workflow: machine.slug, parent, principal }];
  const place = startsOver(arrival, trigger, offer)
    ? { to: trigger.entry }
    : { to: session.state, stays: true as const };
  const opening = [
    `The trigger '${trigger.id}' opened this turn, with no message. Follow the state's instructions.`,
    ...listValues(values, "Read these with archmax_get_variables"),
  ];
  return {
    entries: [
      ...created,
      { ...turnEntry(arrival, "turn"), trigger: { id: trigger.id, entry: trigger.entry } },
      ...placed,
      seedsEntry(seed(trigger, session.variables, values), trigger.id),
      { type: "move", kind: "trigger", reason: trigger.id, ...place },
      said ?? note("opening", opening.join(" ")),
    ],
  };
}

/** Most follow-ups open where the session stands. New facts walk the gates again. */
function startsOver(arrival: Arrival, trigger: Trigger, offer: Offer): boolean {
  const { session, machine } = arrival;
  const state = machine.states.get(session.state);
  if (!exists(session) || !state || session.trigger.entry !== trigger.entry) return true;
  const { ending } = session.turn;
  // A code state that has acted runs again as the same attempt, which is what keeps it from repeating its calls.
  if (session.askedPerson && isCancellation(ending) && !hasActed(session.visit.attempt)) return true;
  // An agent can reset by itself. A script or a grader would be refused the same call for ever.
  if (session.visit.ungated && isAutomated(state)) return true;
  if (isTerminal(state)) {
    const entry = machine.states.get(trigger.entry);
    if (state.type === "code" && ending?.kind === "completed") return true;
    if (state.type === "agent" && entry && isAutomated(entry)) return true;
  }
  const { guarded, required } = changedFacts(session, machine, offer);
  return guarded.length > 0 || required.length > 0 || thawed(arrival, offer).length > 0;
}

/** The frozen variables and files that the offer would change. */
function thawed({ session, frozen }: Arrival, { values, placed }: Offer): string[] {
  return [...frozenAmong(session, frozen, values), ...pathsOf(placed).filter((path) => frozen.files.has(path))];
}

function pathsOf(placed: Entry[]): string[] {
  return placed.flatMap((entry) => (entry.type === "file" ? entry.path : []));
}

/** A firing at a pending decision changes none of its facts. What else it brings is kept for whoever decides. */
function keep(arrival: Arrival, firing: Firing): Admission {
  const { session, machine, input } = arrival;
  const waits = `Session '${session.id}' is waiting for a decision`;
  const offer = offerOf(session, machine, firing);
  const issues = offerIssues(machine, offer, [], arrival);
  if (issues.length > 0)
    return { error: new SessionConflictError(`${waits}, and cannot keep this: ${listIssues(issues)}.`) };
  const changed = new Set([
    ...Object.values(changedFacts(session, machine, offer)).flat(),
    ...pathsOf(offer.placed).filter((path) => arrival.frozen.files.has(path)),
  ]);
  if (changed.size > 0) {
    const problem = `${waits} that rests on ${quoted(changed)}. Decide or cancel it before you change that, or use another session.`;
    return { error: new SessionConflictError(problem) };
  }

  const { message, trigger } = firing;
  const { placed, said } = offer;
  // A child hears the user only through its callers.
  const isOwnSender = session.parent ? input.target !== undefined : input.principal === session.principal;
  if (said && isOwnSender && isForUser(session.pending)) return hearUser(arrival, session.pending, firing, offer);
  const variables = Object.fromEntries(newIn(session, offer).map((name) => [name, offer.values[name]]));
  const files = pathsOf(placed);
  const isEvent = trigger !== undefined && trigger !== "manual" && trigger !== session.trigger.id;
  const bringsMore = isEvent || files.length > 0 || Object.keys(variables).length > 0;
  if (!bringsMore && !said) {
    const problem = `${waits}, so it takes only a message. Decide it first, or use another session.`;
    return { error: new SessionConflictError(problem) };
  }
  const told = [
    `${isEvent ? `'${trigger}'` : "More"} arrived while the decision is pending. It is kept for whoever decides, and changes no variable.`,
    ...listValues(variables, "Too long to show"),
  ];
  const kept: Entry[] = [
    ...placed,
    { type: "kept", by: input.principal, trigger, message, variables, files },
    note("event", told.join(" ")),
  ];
  return { entries: [turnEntry(arrival, "reply"), ...(bringsMore ? kept : []), ...(said ? [said] : [])] };
}

/** The user's message at their own confirmation. A yes to what they had been shown approves; all else withdraws. */
function hearUser(arrival: Arrival, pending: PendingDecision, { message }: Firing, offer: Offer): Admission {
  const { session, machine, input } = arrival;
  const frozen = thawed(arrival, offer);
  if (frozen.length > 0) return frozenError(session, frozen);
  const { sentAt = arrival.now, sentAtSeq = pending.seq } = input;
  const wasShown = !session.parent && sentAtSeq === pending.seq && sentAt >= Date.parse(pending.parkedAt);
  const approves = wasShown && isYes(message, machine.settings.confirm);
  const yes: DecisionInput = { type: "decision", target: "approve", by: session.principal ?? SENDER };

  const { child } = pending;
  let opened: Admission = { entries: [turnEntry(arrival, "turn")] };
  if (child) opened = relay(arrival, child.sessionId, approves ? yes : { type: "firing", message: message ?? "" });
  else if (approves) opened = decide(arrival, yes);
  if (!("entries" in opened)) return opened;

  const { values, placed, said } = offer;
  const set = seed(machine.triggers.get(session.trigger.id), session.variables, values);
  const seeds: Entry[] = newIn(session, offer).length > 0 ? [{ type: "variables", set }] : [];
  const isBare = approves && placed.length === 0;
  const heard = said?.type === "message" ? [isBare ? { ...said, aside: true as const } : said] : [];
  const [turn, answer] = [opened.entries.slice(0, 1), opened.entries.slice(1)];
  return { entries: [...turn, ...placed, ...seeds, ...heard, ...(approves ? answer : withdrawCalls(session))] };
}

function frozenError({ id }: Session, frozen: string[]): Admission {
  const { rule, reason } = refuseFrozen(frozen);
  return { error: new DeliveryRefusedError(`Session '${id}' cannot take this (${rule}): ${reason}.`) };
}

/** A firing at a wait is a delivery, unless it changes what a person has been shown. */
function endWait(arrival: Arrival, firing: Firing): Admission {
  const { session, machine } = arrival;
  const child = session.pending?.child;
  const { required } = changedFacts(session, machine, offerOf(session, machine, firing));
  if (required.length === 0) return child ? relay(arrival, child.sessionId, firing) : deliver(arrival, firing);
  if (!child && machine.triggers.has(firing.trigger ?? "")) return start(arrival, firing);
  const problem = `A person was asked about ${quoted(required)} in session '${session.id}'. Cancel the session and fire it again, or use another.`;
  return { error: new DeliveryRefusedError(problem) };
}

function resume(arrival: Arrival, content: Resumption): Admission {
  const { session, input } = arrival;
  // What comes down from a caller was held to its seq and its deadline on arrival.
  const timing = input.target === undefined ? decisionError(session, content, input.sentAt ?? arrival.now) : undefined;
  const error = parkError(session, content) ?? timing;
  if (error) return { error };
  const child = session.pending?.child;
  if (child) return relay(arrival, child.sessionId, { ...content, seq: undefined });
  if (content.type === "delivery") return deliver(arrival, content);
  return content.type === "decision" ? decide(arrival, content) : expire(arrival);
}

function relay(arrival: Arrival, target: string, content: Firing | Resumption): Admission {
  const { session } = arrival;
  const call = openChildCalls(session).find(({ child }) => `${target}~`.startsWith(`${child.sessionId}~`));
  if (!call || !session.pending) {
    const problem = `Session '${session.id}' has stopped waiting for '${target}'. Look at it again first.`;
    return { error: new SessionConflictError(problem) };
  }
  const turn = turnEntry(arrival, content.type === "decision" ? "decide" : "deliver");
  const id = "trigger" in content && !isPlainMessage(content) ? content.trigger : undefined;
  const trigger = id === undefined ? undefined : { id };
  const passedOn = { callId: call.entry.id, target, input: content, at: session.counts.records };
  return { entries: [{ ...turn, trigger, relay: passedOn }] };
}

function deliver(arrival: Arrival, content: DeliveryInput | Firing): Admission {
  const { session, machine, input } = arrival;
  const refuse = (problem: string): Admission => ({ error: new DeliveryRefusedError(problem) });
  const offer = offerOf(session, machine, content);
  const { values, placed, said } = offer;
  const issues = offerIssues(machine, offer, [], arrival);
  if (issues.length > 0) return refuse(`Session '${session.id}' cannot take this: ${listIssues(issues)}.`);
  const declared = offer.trigger ? inputsOf(offer.trigger).map(({ name }) => name) : [];
  const undeclared = input.declaredOnly ? Object.keys(values).filter((name) => !declared.includes(name)) : [];
  if (undeclared.length > 0) {
    return refuse(
      `The trigger '${content.trigger}' does not declare ${quoted(undeclared)}. Leave that out, or add it to the trigger's 'accepts'.`,
    );
  }
  const { guarded } = changedFacts(session, machine, offer);
  if (guarded.length > 0) {
    return refuse(
      `The delivery would change ${quoted(guarded)}, which a guard of session '${session.id}' rests on. Deliver it under another name, or start a new session.`,
    );
  }
  const frozen = thawed(arrival, offer);
  if (frozen.length > 0) return frozenError(session, frozen);

  const event = isPlainMessage(content) ? undefined : (content.trigger ?? session.trigger.id);
  const names = event === undefined ? newIn(session, offer) : Object.keys(values);
  const setting = names.length > 0 ? `, setting ${quoted(names)}` : "";
  const told = `The wait is over: ${event === undefined ? "a message" : `'${event}'`} arrived${setting}.`;
  return {
    entries: [
      ...placed,
      seedsEntry(
        seed(machine.triggers.get(session.trigger.id), session.variables, values),
        event ?? session.trigger.id,
      ),
      { ...turnEntry(arrival, "deliver"), trigger: event === undefined ? undefined : { id: event } },
      ...(event === undefined && setting === "" ? [] : [note("event", told)]),
      ...(said ? [said] : []),
    ],
  };
}

/** Words from a person, which bring no event with them. */
function isPlainMessage(content: DeliveryInput | Firing): boolean {
  return content.type === "firing" && (content.trigger ?? "manual") === "manual" && speaks(content);
}

function decide(arrival: Arrival, decision: DecisionInput): Admission {
  const { pending } = arrival.session;
  if (pending?.channel === "decision" && pending.call) {
    const answer = decideCall(arrival.session, arrival.machine, pending, decision);
    return Array.isArray(answer) ? { entries: [turnEntry(arrival, "decide"), ...answer] } : { error: answer };
  }
  const { target, comment, by, args } = decision;
  if (args) return { error: new InvalidInputError("This decision is about no call, so it takes no 'args'.") };
  const { slug, transitions, approvers } = stateOf(arrival.session, arrival.machine);
  if (!transitions.some(({ to }) => to === target)) {
    const problem = `'${slug}' has no transition to '${target}'. Choose one of ${quoted(transitions.map(({ to }) => to))}.`;
    return { error: new InvalidDecisionTargetError(problem) };
  }
  if (!mayDecide({ approvers }, decision, arrival.session.principal)) {
    const problem = by === undefined ? "Say who decides with --by (`by` in the SDK)" : `'${by}' is not one of them`;
    return { error: new UnauthorizedDeciderError(`Only ${quoted(approvers)} may decide '${slug}'. ${problem}.`) };
  }
  const reason = comment?.trim() ? comment : undefined;
  const remark = reason === undefined ? "" : ` Their comment: ${sentence(reason)}`;
  const told = `${by ?? "A person"} decided '${slug}', choosing '${target}'.${remark} You are now in '${target}'.`;
  const refuses = transitions.some((edge) => edge.to === target && isRefusal(edge));
  const move: Entry = { type: "move", to: target, kind: "human", reason, by, refuses };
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
  if (session.agent.batch) return { entries: [turn, ...expireCall(session)] };
  const { slug, timeout } = stateOf(session, machine);
  // An edit may have removed the timeout, in which case the session parks again without one.
  if (!timeout) return { entries: [turn] };
  const move: Entry = { type: "move", to: timeout.to, kind: "timeout", reason: "nobody decided in time" };
  const told = `Nobody decided '${slug}' in time, so nothing was approved. You are now in '${timeout.to}'.`;
  return { entries: [turn, move, note("decision", told)] };
}

function retry(arrival: Arrival): Admission {
  const error = retryError(arrival.session, arrival.machine);
  return error ? { error } : { entries: [turnEntry(arrival, "retry"), ...retryNotes(arrival.session)] };
}

function turnEntry({ definition, input }: Arrival, disposition: TurnEntry["disposition"]): TurnEntry {
  return {
    type: "turn",
    disposition,
    definition,
    key: input.key,
    contextId: input.context?.id,
    recursionLimit: input.recursionLimit,
  };
}

function seedsEntry(seeded: Record<string, Variable>, trigger: string): Entry {
  return { type: "variables", set: { ...seeded, trigger: { value: trigger, lock: "host" } } };
}
