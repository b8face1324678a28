// Deleting sessions: one by its id, the old ones, or all that hold one customer's value.
import { approvalsOf } from "../../session/approvals.js";
import { unsettledCalls } from "../../session/effects.js";
import { SessionConflictError } from "../../session/errors.js";
import { fold } from "../../session/fold.js";
import { unspentApprovals } from "../../session/guarantees.js";
import type { SessionRecord } from "../../session/records.js";
import { emptySession, exists, isRunning, type Session } from "../../session/session.js";
import type { Host } from "../host.js";
import { definitionOfPark } from "../log/definitions.js";
import { hold } from "../log/hold.js";
import type { Journal } from "../log/journal.js";
import { headsOf } from "../log/listing.js";
import { allQueued } from "../log/queue.js";
import { awaitingRoot, readRecords } from "../log/reading.js";

const FINISHED = ["completed", "failed", "rejected"] as const;

/** The space of the store's values that holds end users' tokens, each as JSON with `user.variables`. */
export const USER_TOKENS = "user-tokens";

/** Whether these variables have the value that is being erased. */
type Holds = (variables: Record<string, unknown> | undefined) => boolean;

/** A session that was not deleted, and why. */
export interface Kept {
  sessionId: string;
  reason: string;
}

export interface Erasure {
  /** False if the sessions were only listed. */
  erased: boolean;
  /** Those that hold the value or once did, their forks, and the children of all these. */
  sessions: string[];
  /** The sessions that may still hold the text. */
  kept: Kept[];
  /** What is left in the store's files, if anything, and how to remove it. */
  remains?: string;
}

/** Deletes a session and its descendants, once any turn that is running has ended. Says whether it was there. */
export async function deleteSession(host: Host, sessionId: string): Promise<boolean> {
  host.store.makeRoom?.();
  const existed = await hold(host, sessionId, undefined, async (journal) => {
    const { session } = journal;
    if (!exists(session)) return false;
    const root = await awaitingRoot(host, session);
    if (root !== sessionId) {
      throw new SessionConflictError(
        `Session '${root}' is waiting for its child '${sessionId}'. Delete '${root}' instead.`,
      );
    }
    await eraseFamily(journal);
    await host.contexts.forgetThoseOf(new Set([sessionId]));
    return true;
  });
  if (existed) await purgeOrWarn(host);
  return existed;
}

/** Deletes the finished top-level sessions last changed before `before`, whose descendants have all finished too. */
export async function pruneSessions(
  host: Host,
  options: { before: number; workflow?: string; dryRun?: boolean; onKept?(kept: Kept): void },
): Promise<string[]> {
  const { before, workflow, dryRun, onKept } = options;
  const pruned: string[] = [];
  const query = {
    workflow,
    statuses: FINISHED,
    parentSessionId: null,
    updatedBefore: before,
    order: "waiting",
  } as const;
  host.store.makeRoom?.();
  for await (const { sessionId } of headsOf(host, query)) {
    await hold(host, sessionId, undefined, async (journal) => {
      const { session, claim } = journal;
      if (!isFinished(session) || session.updatedAt >= before || claim.queued.length > 0) return;
      let reason: string | undefined;
      for await (const member of familyOf(host, session)) {
        if (!isFinished(member)) return;
        reason ??= await stillOwed(host, member);
      }
      if (reason !== undefined) return onKept?.({ sessionId, reason });
      if (!dryRun) await eraseFamily(journal);
      pruned.push(sessionId);
    });
  }
  if (pruned.length > 0 && !dryRun) await purgeOrWarn(host);
  return pruned;
}

function isFinished(session: Session): boolean {
  return exists(session) && !isRunning(session) && !session.pending;
}

async function* familyOf(host: Host, session: Session): AsyncGenerator<Session> {
  yield session;
  if (session.counts.children === 0) return;
  for await (const { sessionId } of headsOf(host, { parentSessionId: session.id })) {
    yield* familyOf(host, fold(sessionId, await readRecords(host.store, sessionId)));
  }
}

/** What would be forgotten with a finished session, though someone may be waiting for it. */
async function stillOwed(host: Host, session: Session): Promise<string | undefined> {
  const [call] = unsettledCalls(session);
  if (call) return `The outcome of a call of ${call.tool} is unknown. Run 'archmax settle ${session.id} ${call.id}'.`;
  if (approvalsOf(session).length === 0) return undefined;
  const [approval] = unspentApprovals(session, await definitionOfPark(host, session), host);
  return (
    approval &&
    `A call of ${approval.tool} was approved at '${approval.state}' in '${session.id}', and has not been made.`
  );
}

async function purgeOrWarn(host: Host): Promise<void> {
  const message = await host.store.purge({ mayWait: true });
  if (message !== undefined) host.emit(undefined, { type: "warning", message });
}

/** Finds every session in which the variable has ever had the value, whatever its status, and with `confirm` deletes it. */
export async function eraseHolders(
  host: Host,
  { variable, value, confirm }: { variable: string; value: string; confirm: boolean },
): Promise<Erasure> {
  if (confirm) host.store.makeRoom?.();
  const holds: Holds = ({ [variable]: held } = {}) =>
    ["string", "number"].includes(typeof held) && String(held) === value;
  // Tokens go first, so that no page which is still open starts another session with the value.
  if (confirm) await eraseUserTokens(host, holds);
  const found = await findHolders(host, [JSON.stringify(variable), JSON.stringify(value).slice(1, -1)], holds);
  const sessions = new Set<string>();
  const kept = new Map<string, string>();
  // A caller's id sorts before those of its children.
  for (const sessionId of [...found.keys()].sort()) {
    if (sessions.has(sessionId)) continue;
    const session = fold(sessionId, await readRecords(host.store, sessionId));
    const root = await awaitingRoot(host, session);
    if (root !== sessionId) {
      kept.set(sessionId, `Session '${root}' is waiting for it. Cancel '${root}', and erase again.`);
      continue;
    }
    if (session.parent) {
      kept.set(session.parent.sessionId, `It called '${sessionId}', and holds what it passed to that and got back.`);
    }
    for await (const { id } of familyOf(host, session)) sessions.add(id);
    if (!confirm) continue;
    await hold(host, sessionId, undefined, async (journal) => {
      // The id may have passed to another session since the search.
      const uid = found.get(sessionId);
      if (uid === undefined || uid === journal.session.uid) await eraseFamily(journal);
    });
  }
  if (confirm) await host.contexts.forgetThoseOf(sessions);
  const remains = confirm ? await host.store.purge({ mayWait: false }) : undefined;
  return {
    erased: confirm,
    sessions: [...sessions],
    kept: Array.from(kept, ([sessionId, reason]) => ({ sessionId, reason })),
    ...(remains !== undefined && { remains }),
  };
}

async function eraseUserTokens({ store: { values } }: Host, holds: Holds): Promise<void> {
  for (const [hash, stored] of await values.entries(USER_TOKENS)) {
    if (holds(JSON.parse(stored).user.variables)) await values.swap(USER_TOKENS, hash, stored, undefined);
  }
}

/** By id, the uid of each; none for a session that is only queued so far. The text of each has all of `texts`. */
async function findHolders(host: Host, texts: string[], holds: Holds): Promise<Map<string, string | undefined>> {
  const { store } = host;
  const found = new Map<string, string | undefined>();
  for (const sessionId of await store.containing(texts)) {
    const queued = await allQueued(host, sessionId);
    const records = await readRecords(store, sessionId);
    const isHolder =
      queued.some(({ content }) => "variables" in content && holds(content.variables)) ||
      records.some((record) => holds(variablesIn(record)));
    if (isHolder) found.set(sessionId, lineageOf(records).at(-1));
  }
  // A fork from before the variable was set has the same person's messages.
  const uids = new Set(found.values());
  for (const sessionId of found.size > 0 ? await store.containing(['"type":"forked"']) : []) {
    const lineage = lineageOf(await readRecords(store, sessionId));
    if (lineage.some((uid) => uids.has(uid))) found.set(sessionId, lineage.at(-1));
  }
  return found;
}

/** Those that a record sets, or keeps for whoever decides. */
function variablesIn(record: SessionRecord): Record<string, unknown> | undefined {
  if (record.type === "kept") return record.variables;
  if (record.type !== "variables") return undefined;
  return Object.fromEntries(Object.entries(record.set).map(([name, { value }]) => [name, value]));
}

/** The uids of the sessions that a log was forked from, and last its own. */
function lineageOf(records: readonly SessionRecord[]): string[] {
  return records.flatMap((record) => (record.type === "created" || record.type === "forked" ? record.uid : []));
}

/** Children go first: one left behind would be taken for the child of a later session with the same id. */
export async function eraseFamily(journal: Journal): Promise<void> {
  const { host, session } = journal;
  if (session.counts.children > 0) {
    for await (const child of headsOf(host, { parentSessionId: session.id })) {
      await hold(host, child.sessionId, undefined, eraseFamily);
    }
  }
  await journal.flush();
  await journal.claim.erase();
  host.sandbox.dropRepl(session.uid);
  Object.assign(session, emptySession(session.id));
}
