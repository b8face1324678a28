// What a host can ask of a session, each under the session's claim.

import { UnknownSessionError } from "../../session/errors.js";
import type { Input, Resumption } from "../../session/input.js";
import { decisionError, parkError } from "../../session/misdirected-input.js";
import { emptySession, exists, isRunning, type Session } from "../../session/session.js";
import type { Outcome } from "../../session/views.js";
import type { Definition } from "../../spec/machine.js";
import { holdOnProbation } from "../care/probation.js";
import { TurnDeferredError, withOutcome } from "../errors.js";
import type { Host } from "../host.js";
import { definitionOfTurn, outcomeNow } from "../log/definitions.js";
import { hold } from "../log/hold.js";
import { nextQueued, queuedInputs, queueInput } from "../log/queue.js";
import { awaitingRoot, readSession } from "../log/reading.js";
import type { EndedTurn } from "../turn.js";
import { checkAddress, checkInput, refusedWith } from "./check-input.js";
import { catchUp, startTurn } from "./start-turn.js";

export interface RunOptions {
  /** Cancels the turn, or the wait for it. */
  signal?: AbortSignal;
  /** The most steps that the turn may take: 400 unless given. A resumed turn keeps its own unless given another. */
  recursionLimit?: number;
}

export interface ResumeOptions extends RunOptions {
  /** Leaves a turn that waits out an outage alone until its `retryAt`. */
  whenDue?: boolean;
}

/** Runs the input's turn, after whatever was interrupted or queued before it. */
export async function send(host: Host, sent: Input, options: RunOptions): Promise<Outcome> {
  const input = await route(host, sent);
  // Not awaited yet, so that the input keeps its place in line.
  const sentAtSeq = confirmationShown(host, input);
  let isTaken = false;
  const ended = await hold(host, input.sessionId, options.signal, async (journal) => {
    checkAddress(journal.session, input, queuedInputs(journal)[0]);
    await catchUp(journal, {});
    isTaken = true;
    return startTurn(journal, { ...input, sentAtSeq: await sentAtSeq }, { isAwaited: input.content.type !== "expiry" });
  }).catch(async (error): Promise<EndedTurn> => {
    // Behind a turn that waits out an outage, the input waits too.
    const { outcome } = error instanceof TurnDeferredError && !isTaken ? await enqueue(host, sent) : {};
    if (outcome) return { outcome };
    throw error;
  });
  return unwrap(ended);
}

/**
 * The `seq` of the confirmation that a message's sender can have seen, or 0. A clock cannot tell which of a park and a
 * message came first within one millisecond. It is left to tell where the store or the workflow cannot be read.
 */
async function confirmationShown(host: Host, { sessionId, workflow, content }: Input): Promise<number | undefined> {
  if (content.type !== "firing" || content.message === undefined) return undefined;
  try {
    const { machine } = await host.definition(workflow);
    if (machine.delegates.size === 0 && !machine.rules.some(({ confirm }) => confirm)) return undefined;
    return (await host.store.head(sessionId))?.confirming ?? 0;
  } catch {
    return undefined;
  }
}

/**
 * Stores the input for whoever holds the session next. It is checked first, as far as that can be done before its
 * turn. Gives an outcome in place of queueing for a refused start, or for a repeat of a finished turn.
 */
export async function enqueue(host: Host, sent: Input): Promise<{ sessionId: string; outcome?: Outcome }> {
  const input = await route(host, sent);
  const ahead = await nextQueued(host, input.sessionId);
  return host.cache.look(host.store, input.sessionId, (session) => checkAndQueue(host, session, input, ahead));
}

async function checkAndQueue(
  host: Host,
  session: Session,
  input: Input,
  ahead: Input | undefined,
): ReturnType<typeof enqueue> {
  const { sessionId, workflow, content, key } = input;
  checkAddress(session, input, ahead);
  // A park stands while a message to it is being answered, so what would end it can be checked now.
  const busy =
    isRunning(session) && !session.pending && content.type !== "retry" && !(key !== undefined && session.keys.has(key));
  const trigger = content.type === "firing" ? content.trigger : undefined;
  let definition: Definition | undefined;
  if (!busy || (trigger !== undefined && (await host.definition(workflow)).machine.triggers.has(trigger))) {
    const checked = await checkInput(
      host,
      busy ? { ...emptySession(sessionId), files: session.files } : session,
      input,
    );
    if ("outcome" in checked) return { sessionId, outcome: checked.outcome };
    definition = checked.definition;
  }
  await queueInput(
    host,
    { ...input, sentAtSeq: session.pending?.seq ?? 0 },
    content.type === "decision" ? definition : undefined,
  );
  return { sessionId };
}

/**
 * Ties a decision to the park that stands now, so that one that loses a race cannot land on the next park; and
 * readdresses what is sent to a child to the session that waits for it.
 */
async function route(host: Host, sent: Input): Promise<Input> {
  const input = { ...sent, sentAt: host.now() };
  const { sessionId, content } = input;
  if (
    content.type === "firing" ||
    content.type === "retry" ||
    (content.type === "delivery" && !sessionId.includes("~"))
  )
    return input;

  return host.cache.look(host.store, sessionId, (session) => routeWithin(host, session, { ...input, content }));
}

async function routeWithin(
  host: Host,
  session: Session,
  input: Input & { sentAt: number; content: Resumption },
): Promise<Input> {
  const { sessionId, key } = input;
  let { content } = input;
  if (session.counts.records === 0) throw new UnknownSessionError(sessionId);
  checkAddress(session, input);
  const rootId = await awaitingRoot(host, session);
  const root = rootId === sessionId ? session : await readSession(host, rootId);
  const repeat = key !== undefined && (root.keys.has(key) || root.turn.key === key);
  if (content.type !== "delivery" && !repeat) {
    const error = parkError(session, content) ?? decisionError(session, content, input.sentAt);
    if (error) throw refusedWith(error, session, await definitionOfTurn(host, session), input);
    content = { ...content, seq: session.pending?.seq };
  }
  const target = root === session ? undefined : sessionId;
  return { ...input, sessionId: rootId, workflow: root.workflow, content, target };
}

/** Continues an interrupted turn and runs what is queued. With nothing to do, gives the session's last outcome. */
export async function resume(host: Host, sessionId: string, options: ResumeOptions): Promise<Outcome> {
  const root = sessionId.includes("~") ? await awaitingRoot(host, await readSession(host, sessionId)) : sessionId;
  const ended = await holdOnProbation(host, root, options.signal, async (journal) => {
    const { session } = journal;
    const { deferred } = session.turn;
    // A wait that a wrong clock has set is over once the clock is corrected.
    const isEarly = deferred && session.updatedAt <= host.now() && host.now() < deferred.retryAt;
    if (options.whenDue && isEarly) throw new TurnDeferredError(root, deferred);
    const last = await catchUp(journal, { recursionLimit: options.recursionLimit });
    if (last) return last;
    if (!exists(session)) throw new UnknownSessionError(root);
    const outcome = outcomeNow(session, await definitionOfTurn(host, session));
    return { outcome: { ...outcome, disposition: "resume" as const } };
  });
  return unwrap(ended);
}

/** The outcome, or the turn's error with the outcome attached. */
function unwrap({ outcome, thrown }: EndedTurn): Outcome {
  if (thrown) throw withOutcome(thrown.error, outcome);
  return outcome;
}
