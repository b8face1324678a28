import { onAbort } from "../../base/abort.js";
import { exists } from "../../session/session.js";
import { ClaimLostError } from "../../store/errors.js";
import { Halt, TurnCancelledError, TurnSuspendedError } from "../errors.js";
import type { Host } from "../host.js";
import { Journal } from "./journal.js";
import { WorkClock } from "./work-clock.js";

/**
 * Waits for the session, runs `work` as its one writer, and stores what that recorded before it settles.
 * A `Halt` leaves as its cause.
 */
export async function hold<Result>(
  host: Host,
  sessionId: string,
  signal: AbortSignal | undefined,
  work: (journal: Journal) => Promise<Result>,
  caller?: Journal,
): Promise<Result> {
  const clock = new WorkClock(caller?.clock);
  const waiting = new AbortController();
  let journal: Journal | undefined;
  const stop = (reason: unknown): void => (journal ? journal.cancel(reason) : waiting.abort(reason));
  const listeners = [
    onAbort(signal, stop),
    onAbort(host.shutdown, () => stop(new Halt("closing", { cause: new TurnSuspendedError() }))),
  ];

  try {
    const claim = await clock.stoppedFor(host.store.claim(sessionId, { signal: waiting.signal }));
    try {
      const session = await clock.stoppedFor(host.cache.take(host.store, sessionId, claim.stored));
      waiting.signal.throwIfAborted();
      const held = new Journal(host, session, claim, clock);
      journal = held;
      claim.onInterrupt((cause, by) =>
        cause === "cancel" ? held.cancel(new TurnCancelledError({ by })) : held.halt(new ClaimLostError(sessionId)),
      );
      try {
        return await work(held);
      } finally {
        await held.flush({ release: true });
        if (exists(session)) host.cache.keep(session);
      }
    } finally {
      await clock.stoppedFor(claim.release());
    }
  } catch (error) {
    if (error instanceof Halt) throw error.cause;
    throw waiting.signal.aborted ? new TurnCancelledError({ cause: error }) : error;
  } finally {
    for (const unlisten of listeners) unlisten();
  }
}
