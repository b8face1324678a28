import { InvalidInputError } from "../../base/errors.js";
import { SessionConflictError, UnknownSessionError } from "../../session/errors.js";
import { fold } from "../../session/fold.js";
import { STEP } from "../../session/moves.js";
import type { SessionRecord } from "../../session/records.js";
import { exists } from "../../session/session.js";
import { type SessionSummary, summaryOf } from "../../session/views.js";
import { type Host, newUid } from "../host.js";
import { definitionOfTurn } from "../log/definitions.js";
import { hold } from "../log/hold.js";
import { readWholeSteps } from "../log/reading.js";

/** Copies a session's first `at` steps into a new session, and runs nothing. */
export async function forkSession(
  host: Host,
  from: string,
  { at, sessionId, principal }: { at: number; sessionId: string; principal?: string },
): Promise<SessionSummary> {
  const log = await readWholeSteps(host, from);
  if (log.length === 0) throw new UnknownSessionError(from);
  const ends = log.flatMap(({ type }, index) => (type === "step" ? [index + 1] : []));
  const length = ends[at - 1];
  if (length === undefined) {
    throw new InvalidInputError(
      `Session '${from}' has the steps 1 to ${ends.length}, and no step ${at}. 'archmax sessions <id>' lists them.`,
    );
  }
  const records = log.slice(0, length);
  const original = fold(from, records);
  if (original.parent) {
    throw new SessionConflictError(
      `Session '${from}' is a child. Fork its caller, '${original.parent.sessionId}', instead.`,
    );
  }
  const [today, then] = [await host.definition(original.workflow), await definitionOfTurn(host, original)];
  const type = then.machine.states.get(original.state)?.type;
  if (today.machine.states.get(original.state)?.type !== type) {
    throw new SessionConflictError(
      `At step ${at} the session stood in the ${type} state '${original.state}', which the workflow no longer has. Fork from another step.`,
    );
  }

  return hold(host, sessionId, undefined, async (journal) => {
    if (exists(journal.session) || journal.claim.queued.length > 0)
      throw new SessionConflictError(`Session '${sessionId}' exists already. Give the fork another id.`);
    journal.inherit(records);
    journal.attach(today.snapshot);
    for (const hash of new Set(records.flatMap(blobsOf))) if (hash !== today.snapshot.hash) journal.attach({ hash });
    const forked = { uid: newUid(), from: { sessionId: from, step: at }, definition: today.snapshot.hash };
    journal.record([{ type: "forked", ...forked, principal: principal ?? original.principal }, STEP]);
    return summaryOf(journal.session);
  });
}

function blobsOf(record: SessionRecord): string[] {
  // A start that never ran has no definition.
  if ("definition" in record) return record.definition ? [record.definition] : [];
  if (record.type === "end") return record.mounted?.flatMap(({ blob }) => blob ?? []) ?? [];
  if (record.type === "result") return [record, ...(record.files ?? [])].flatMap(({ blob }) => blob ?? []);
  return record.type === "file" && record.blob ? [record.blob] : [];
}
