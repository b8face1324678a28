// What a host can ask of a session, each under the session's claim.
import { createHash } from "node:crypto";
import { ArchmaxError } from "../../base/errors.js";
import { UnknownSessionError } from "../../session/errors.js";
import { fold } from "../../session/fold.js";
import { parkFor } from "../../session/opening.js";
import { emptySession, exists, isRunning } from "../../session/session.js";
import type { Outcome } from "../../session/views.js";
import type { Blob } from "../../store/port.js";
import type { Host } from "../host.js";
import { definitionOfTurn, outcomeNow } from "../log/definitions.js";
import { hold } from "../log/hold.js";
import { awaitingRoot, readSession } from "../log/reading.js";
import { readRecords } from "../log/session-cache.js";
import { type Envelope, newUid } from "./open-turn.js";
import { nextQueued, type QueuedEnvelope } from "./queued.js";
import { catchUp, check, checkAddress, refused, take, unwrap } from "./take-turn.js";

export interface RunOptions {
  /** Cancels the turn, or the wait for it. */
  signal?: AbortSignal;
  /** The most steps that the turn may take: 400 unless given. A resumed turn keeps its own unless given another. */
  recursionLimit?: number;
}

/** An envelope with its session, and the bytes of its attachments. */
export interface Parcel {
  sessionId: string;
  envelope: Envelope;
  blobs: Blob[];
}

export async function send(host: Host, parcel: Parcel, options: RunOptions): Promise<Outcome> {
  const { sessionId, envelope, blobs } = await route(host, parcel);
  const settled = await hold(host, sessionId, options.signal, async (journal) => {
    checkAddress(journal.session, envelope, journal.claim.queued[0]?.body as Envelope | undefined);
    await catchUp(journal, {});
    return take(journal, envelope, { blobs });
  });
  return unwrap(settled);
}

/**
 * Stores the input for whoever holds the session next. It is checked first, as far as that can be done before its
 * turn. Gives an outcome in place of queueing for a refused start, or for a repeat of a finished turn.
 */
export async function enqueue(host: Host, parcel: Parcel): Promise<{ sessionId: string; outcome?: Outcome }> {
  const { sessionId, envelope, blobs } = await route(host, parcel);
  const { input, key } = envelope;
  const ahead = await nextQueued(host, sessionId);
  const session = fold(sessionId, await readRecords(host.store, sessionId));
  checkAddress(session, envelope, ahead);
  const busy = isRunning(session) && !(key !== undefined && session.keys.has(key));
  if (
    !busy ||
    (input.type === "firing" && input.trigger !== undefined && (await declares(host, envelope, input.trigger)))
  ) {
    const checked = await check(host, busy ? { ...emptySession(sessionId), files: session.files } : session, envelope);
    if ("outcome" in checked) return { sessionId, outcome: checked.outcome };
  }
  const id =
    key === undefined
      ? newUid()
      : createHash("sha256")
          .update(JSON.stringify([sessionId, key]))
          .digest("hex");
  const body: QueuedEnvelope = { ...envelope, queuedAt: host.now() };
  await host.store.enqueue({ id, sessionId, body }, blobs);
  return { sessionId };
}

async function declares(host: Host, { workflow }: Envelope, trigger: string): Promise<boolean> {
  return (await host.definition(workflow)).machine.triggers.has(trigger);
}

/**
 * Ties a decision to the park that stands now, so that one that loses a race cannot land on the next park; and
 * readdresses what is sent to a child to the session that waits for it.
 */
async function route(host: Host, parcel: Parcel): Promise<Parcel> {
  const { sessionId, envelope } = parcel;
  let { input } = envelope;
  if (input.type === "firing" || (input.type === "delivery" && !sessionId.includes("~"))) return parcel;

  const session = await readSession(host, sessionId);
  checkAddress(session, envelope);
  const root = await awaitingRoot(host, session);
  const rootSession = root === sessionId ? session : await readSession(host, root);
  const { key } = envelope;
  const repeat = key !== undefined && (rootSession.keys.has(key) || rootSession.turn.key === key);
  if (input.type !== "delivery" && !repeat) {
    try {
      input = { ...input, seq: parkFor(session, input).seq };
    } catch (error) {
      throw error instanceof ArchmaxError
        ? refused(error, session, await definitionOfTurn(host, session), envelope)
        : error;
    }
  }
  const target = root === sessionId ? undefined : sessionId;
  return { ...parcel, sessionId: root, envelope: { ...envelope, workflow: rootSession.workflow, input, target } };
}

/** Continues an interrupted turn and runs what is queued. With nothing to do, gives the session's last outcome. */
export async function resume(host: Host, sessionId: string, options: RunOptions): Promise<Outcome> {
  const root = sessionId.includes("~") ? await awaitingRoot(host, await readSession(host, sessionId)) : sessionId;
  const settled = await hold(host, root, options.signal, async (journal) => {
    const { session } = journal;
    const last = await catchUp(journal, { recursionLimit: options.recursionLimit });
    if (last) return last;
    if (!exists(session)) throw new UnknownSessionError(root);
    const outcome = outcomeNow(session, await definitionOfTurn(host, session));
    return { outcome: { ...outcome, disposition: "resume" as const } };
  });
  return unwrap(settled);
}
