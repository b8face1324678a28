// Waiting out an outage: a turn that nobody waits on is put aside as it stands, and continued as after a crash.
import { limits } from "../base/limits.js";
import type { Outage } from "../model/outages.js";
import { TurnDeferredError } from "./errors.js";
import type { Turn } from "./turn.js";

const SHORTEST_WAIT_MS = 1_000;

function rootOf(turn: Turn): Turn {
  return turn.caller ? rootOf(turn.caller.turn) : turn;
}

/** Whether an outage puts the turn aside. Otherwise someone is waiting to hear of it. */
export function waitsOutOutages(turn: Turn): boolean {
  const { host, session, isAwaited } = rootOf(turn);
  const { deferred, disposition } = session.turn;
  return deferred !== undefined || (host.isServing && (!isAwaited || disposition === "decide"));
}

/** Why the state fails, if the turn has waited for as long as it may. */
export function givenUp(turn: Turn, { message }: Outage): string | undefined {
  const since = rootOf(turn).session.turn.deferred?.since;
  if (since === undefined || turn.host.now() - since < limits.outageMs) return undefined;
  return `an outage has lasted ${limits.outageMs / 3_600_000} hours. ${message}`;
}

/** For a top-level turn with no call in flight. It stays running, and lets go of its session. */
export function putAside({ host, journal, session }: Turn, { message: cause, retryAfterMs }: Outage): void {
  const now = host.now();
  const { deferred } = session.turn;
  // A third of the time so far, so that a short outage is not followed by a long wait.
  const grownMs = Math.max((now - (deferred?.since ?? now)) / 3, SHORTEST_WAIT_MS);
  const jitteredMs = Math.min(grownMs, limits.outageRetryMs) * (1 - Math.random() / 2);
  const retryAt = Math.ceil(now + Math.max(jitteredMs, Math.min(retryAfterMs, limits.outageMs)));
  journal.record([{ type: "deferred", retryAt, cause }]);
  const error = new TurnDeferredError(session.id, { retryAt, cause });
  if (!deferred) host.emit(session, { type: "warning", message: error.message });
  journal.halt(error);
}
