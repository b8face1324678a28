// An operator's word on a call that threw, timed out or was cut off.
import { quoted, shorten } from "../../base/text.js";
import { useOfEffect } from "../../session/effects.js";
import { SessionConflictError, UnknownSessionError } from "../../session/errors.js";
import { note, STEP } from "../../session/moves.js";
import type { Entry, SettledEntry } from "../../session/records.js";
import { type Effect, exists, isRunning } from "../../session/session.js";
import { type SessionSummary, summaryOf } from "../../session/views.js";
import { useAbove } from "../calls/effects.js";
import { hashOf } from "../calls/tally.js";
import type { Host } from "../host.js";
import { hold } from "../log/hold.js";
import type { Journal } from "../log/journal.js";

const TOLD_RESULT_CHARS = 2_000;

/** Runs nothing. A turn that is running is waited for, and one that was interrupted goes on with what is recorded here. */
export function settleCall(host: Host, sessionId: string, settled: SettledEntry): Promise<SessionSummary> {
  const steps = sessionId.split("~");

  // Callers are held before their children, as in a turn.
  const holdFrom = (callers: Journal[]): Promise<SessionSummary> =>
    hold(host, steps.slice(0, callers.length + 1).join("~"), undefined, async (journal) =>
      journal.session.id === sessionId ? record(journal, callers, settled) : holdFrom([...callers, journal]),
    );
  return holdFrom([]);
}

async function record(journal: Journal, callers: Journal[], settled: SettledEntry): Promise<SessionSummary> {
  const { session } = journal;
  if (!exists(session)) throw new UnknownSessionError(session.id);
  const effect = session.effects.open.get(settled.id);
  if (!effect) {
    const open = [...session.effects.open.keys()];
    const remedy =
      open.length > 0 ? `Its unsettled calls are ${quoted(open)}.` : "It has none, so someone may have settled it.";
    throw new SessionConflictError(
      `Session '${session.id}' has no unsettled call '${shorten(settled.id, 100)}'. ${remedy}`,
    );
  }

  // The callers' records go first, so that after a crash in between the same command can be given again.
  for (const caller of settled.done ? [] : callers.filter(({ session }) => exists(session))) {
    append(caller, { type: "give-back", ...useOfEffect(effect), use: useAbove(journal, effect.use) });
    await caller.flush();
  }
  append(journal, settled, note("event", tell(effect, settled)));
  if (!settled.done) journal.giveBack(hashOf(effect.idempotencyKey));
  return summaryOf(session);
}

/** An interrupted step is not closed here, and no note comes between its calls and their answers. */
function append(journal: Journal, entry: Entry, ...notes: Entry[]): void {
  journal.record(isRunning(journal.session) ? [entry] : [entry, ...notes, STEP]);
}

/** What a script was answered is not the agent's to read. */
function tell({ id, tool }: Effect, { done, result }: SettledEntry): string {
  const found = `An operator has checked the earlier call of ${tool} whose outcome was unknown`;
  if (!done) return `${found}: it did not take effect.`;
  const isModels = !id.includes(".");
  return `${found}: it took effect.${result && isModels ? ` Its result: ${shorten(result, TOLD_RESULT_CHARS)}` : ""}`;
}
