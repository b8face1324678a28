// Moving a session that exists. Its workflow is found from the session.
import { randomUUID } from "node:crypto";
import { InvalidInputError, messageOf } from "../base/errors.js";
import { Lane } from "../base/lane.js";
import { cancelSession } from "../runtime/care/cancel.js";
import { forkSession } from "../runtime/care/fork.js";
import { settleCall } from "../runtime/care/settle.js";
import { outcomeOfError } from "../runtime/errors.js";
import { type ResumeOptions, type RunOptions, resume, send } from "../runtime/input/send.js";
import { headsOf } from "../runtime/log/listing.js";
import { nextQueued } from "../runtime/log/queue.js";
import { readSession } from "../runtime/log/reading.js";
import { SessionConflictError, UnknownSessionError } from "../session/errors.js";
import type { SettledEntry } from "../session/records.js";
import { isFault } from "../session/retry.js";
import type { Outcome, SessionSummary } from "../session/views.js";
import { parseDuration } from "../spec/duration.js";
import type { SessionHead } from "../store/port.js";
import type { Assembly } from "./assembly.js";
import {
  addressed,
  checkLabel,
  checkNewSessionId,
  type Decision,
  type Delivery,
  type InputMessage,
  RETRY,
  readDecision,
  readDelivery,
  readReply,
  type SendOptions,
  type Sent,
} from "./inputs.js";

const MOVED_AT_ONCE = 16;

export interface RetryFilter {
  workflow?: string;
  /** Only those that ended within this time, such as `2h`. */
  since?: string;
}

export interface ForkOptions {
  /** The last step to keep, counted from 1. */
  at: number;
  sessionId?: string;
  principal?: string;
}

/** What became of one of a session's `unsettled` calls. */
export interface Settlement {
  /** The call's `id`. */
  call: string;
  /** Whether it took effect. If not, it gives back its approval and its count, and may be made again. */
  done: boolean;
  /** What it answered, for a script that runs again. Anything but a string is given as its JSON. */
  result?: unknown;
  by?: string;
}

/** Each of these rejects, having changed nothing, if the session cannot take what it is sent. */
export interface SessionControl {
  /** Routes a session that is parked at a human state. */
  decide(sessionId: string, decision: Decision, options?: SendOptions): Promise<Outcome>;
  /** Continues a session that is waiting for input. */
  deliver(sessionId: string, delivery: Delivery, options?: SendOptions): Promise<Outcome>;
  /** Sends a parked session a message: a reply-only turn at a human state, a delivery at a wait. */
  reply(sessionId: string, message: string | InputMessage, options?: SendOptions): Promise<Outcome>;
  /** Fires a park whose `resumeAt` has come: a wait gets the trigger `timer`, and a human state takes its timeout. */
  wake(sessionId: string, options?: RunOptions): Promise<Outcome>;
  /** Continues an interrupted turn, and runs the session's queued firings. */
  resume(sessionId: string, options?: ResumeOptions): Promise<Outcome>;
  /** The same for every session that needs it and that no live process is working on. */
  resume(sessionId?: undefined, options?: RunOptions): Promise<Outcome[]>;
  /** Continues a failed or rejected turn from the step that failed, with no new message and no repeated effect. */
  retry(sessionId: string, options?: SendOptions): Promise<Outcome>;
  /** The same for every session that failed or was rejected. Those that were cancelled, or raised, are left. */
  retryFailed(filter?: RetryFilter, options?: RunOptions): Promise<Outcome[]>;
  /** Ends a running, parked or queued session, and its children, as failed with `turn-cancelled`. */
  cancel(sessionId: string, options?: { by?: string }): Promise<Outcome>;
  /** Makes a new session from a stored step. One forked in mid-turn is `running`, and `resume` continues it. */
  fork(sessionId: string, options: ForkOptions): Promise<SessionSummary>;
  /** Records what became of a call that threw, timed out or was cut off. It runs nothing. */
  settle(sessionId: string, settlement: Settlement): Promise<SessionSummary>;
}

/** With `workflow`, it moves only that workflow's sessions and their descendants. */
export function sessionControl({ host, track }: Assembly, workflow?: string): SessionControl {
  async function headOf(sessionId: string): Promise<SessionHead> {
    if (typeof sessionId !== "string") throw new InvalidInputError("A session id must be a string.");
    const head = await host.store.head(sessionId);
    if (!head) throw new UnknownSessionError(sessionId);
    if (!(await isOurs(head))) {
      throw new SessionConflictError(
        `Session '${sessionId}' belongs to the workflow '${head.workflow}', not '${workflow}'.`,
      );
    }
    return head;
  }

  async function isOurs(head: SessionHead | undefined): Promise<boolean> {
    if (workflow === undefined || head === undefined || head.workflow === workflow) return true;
    return head.parentSessionId !== undefined && isOurs(await host.store.head(head.parentSessionId));
  }

  function sendTo(sessionId: string, read: () => Sent, options: SendOptions = {}): Promise<Outcome> {
    return track(async () => {
      const sent = read();
      return send(host, addressed(sessionId, (await headOf(sessionId)).workflow, sent, options), options);
    });
  }

  /** Moves each session, a few at a time. One that cannot be moved holds up no other, and is thrown at the end. */
  async function moveEach(
    groups: (() => Promise<string[]>)[],
    move: (id: string) => Promise<Outcome>,
    signal?: AbortSignal,
  ): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    const lane = new Lane(MOVED_AT_ONCE);
    let failure: unknown;
    const moveOne = async (sessionId: string): Promise<void> => {
      if (signal?.aborted || !(await isOurs(await host.store.head(sessionId)))) return;
      const outcome = await move(sessionId).catch((error) => {
        if (outcomeOfError(error)) return outcomeOfError(error);
        host.emit(undefined, { type: "warning", message: `Session '${sessionId}' did not go on. ${messageOf(error)}` });
        failure ??= error;
        return undefined;
      });
      if (outcome) outcomes.push(outcome);
    };
    for (const group of groups) await Promise.all((await group()).map((id) => lane.run(() => moveOne(id))));
    if (failure !== undefined) throw failure;
    return outcomes;
  }

  /** Callers go before their children, which they continue themselves. */
  async function resumeAll(options: RunOptions): Promise<Outcome[]> {
    await host.contexts.forgetOrphans();
    const abandoned = (children: boolean) => async (): Promise<string[]> =>
      (await host.store.abandoned()).filter((id) => id.includes("~") === children);
    return moveEach([abandoned(false), abandoned(true)], (id) => resume(host, id, options), options.signal);
  }

  async function failedSessions({ workflow: only = workflow, since }: RetryFilter): Promise<string[]> {
    const age = since === undefined ? Number.POSITIVE_INFINITY : parseDuration(since);
    if (age === undefined)
      throw new InvalidInputError(`'${since}' is not a length of time. Write it like 30m, 2h or 1d.`);
    const ids: string[] = [];
    const query = {
      workflow: only,
      statuses: ["failed", "rejected"],
      parentSessionId: null,
      order: "waiting",
    } as const;
    for await (const { sessionId, state, updatedAt } of headsOf(host, query)) {
      if (state === "" || updatedAt < host.now() - age) continue;
      const { ending } = (await readSession(host, sessionId)).turn;
      if (ending && isFault(ending)) ids.push(sessionId);
    }
    return ids;
  }

  const retry: SessionControl["retry"] = (sessionId, options) => sendTo(sessionId, () => RETRY, options);

  return {
    decide: (sessionId, decision, options) => sendTo(sessionId, () => readDecision(decision), options),
    deliver: (sessionId, delivery, options) => sendTo(sessionId, () => readDelivery(delivery), options),
    reply: (sessionId, message, options) =>
      sendTo(
        sessionId,
        () => {
          checkNewSessionId(sessionId);
          return readReply(message);
        },
        options,
      ),
    wake: (sessionId, options) => sendTo(sessionId, () => ({ content: { type: "expiry" } }), options),
    retry,
    retryFailed: (filter = {}, options = {}) =>
      track(() => moveEach([() => failedSessions(filter)], (id) => retry(id, options), options.signal)),
    resume: ((sessionId?: string, options: ResumeOptions = {}) =>
      track<Outcome | Outcome[]>(async () => {
        if (sessionId === undefined) return resumeAll(options);
        if (workflow !== undefined && (await host.store.head(sessionId))) await headOf(sessionId);
        return resume(host, sessionId, options);
      })) as SessionControl["resume"],
    cancel: (sessionId, { by } = {}) =>
      track(async () => {
        if (by !== undefined) checkLabel(by, "'by'");
        const queued = typeof sessionId === "string" && (await nextQueued(host, sessionId));
        const isOursToStart = queued && (workflow === undefined || queued.workflow === workflow);
        return cancelSession(host, isOursToStart ? sessionId : (await headOf(sessionId)).sessionId, by);
      }),
    settle: (sessionId, settlement) =>
      track(async () => settleCall(host, (await headOf(sessionId)).sessionId, readSettlement(settlement))),
    fork: (from, { at, sessionId = randomUUID(), principal }) =>
      track(async () => {
        checkNewSessionId(sessionId);
        return forkSession(host, (await headOf(from)).sessionId, { at, sessionId, principal });
      }),
  };
}

function readSettlement(settlement: Settlement | undefined): SettledEntry {
  const { call, done, result, by } = settlement ?? {};
  checkLabel(call, "The call to settle");
  if (by !== undefined) checkLabel(by, "'by'");
  if (typeof done !== "boolean") throw new InvalidInputError("'done' must be true or false: did the call take effect?");
  if (!done && result !== undefined)
    throw new InvalidInputError("A call that was not done has no result. Leave it out.");
  return { type: "settled", id: call, done, result: typeof result === "string" ? result : JSON.stringify(result), by };
}
