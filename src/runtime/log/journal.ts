import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { after } from "../../base/abort.js";
import { eventsOf, type StoredEvent } from "../../session/events.js";
import { apply } from "../../session/fold.js";
import { beforeOf, noticesOf } from "../../session/notices.js";
import type { Entry, SessionRecord } from "../../session/records.js";
import type { Session } from "../../session/session.js";
import { headOf } from "../../session/views.js";
import { isOutage, StoreFormatError } from "../../store/errors.js";
import type { Blob, Claim, Commit, NewNotice, SessionStore, Tally } from "../../store/port.js";
import { Halt } from "../errors.js";
import type { Host } from "../host.js";
import { type Measure, measuresOf } from "../meter.js";
import type { WorkClock } from "./work-clock.js";

/** How long a record may wait to share a commit with the next ones. Nothing outside is told or done in that time. */
const LINGER_MS = 4;

/** How long an effect's result may wait to share a sync. The model is asked meanwhile, so no turn waits for this one. */
const SYNC_WITHIN_MS = 4;

const CHANGES_HEAD: ReadonlySet<Entry["type"]> = new Set(["turn", "end", "forked", "settled", "amended", "deferred"]);

/** What others may act on as soon as it is announced. */
const IS_TOLD: ReadonlySet<Entry["type"]> = new Set(["end", "deferred", "refused", "settled"]);

const LEASE_PAUSE_MS = 50;

interface Unwritten {
  records: SessionRecord[];
  events: [StoredEvent, ts: number][];
  measures: Measure[];
  blobs: Blob[];
  notices: NewNotice[];
  head: boolean;
  needsSync: boolean;
  hasEffectResult: boolean;
  endedContexts: string[];
  dequeue?: string;
  giveBack?: string[];
  counting?: Counting;
}

interface Counting {
  tally: Tally;
  /** Once it has been flushed: the ceiling that kept it from being counted, if one did. */
  exceeded?: number;
}

/**
 * The one writer of a claimed session. A record changes the session at once, and reaches the store by the next
 * `commit` or `flush`. Records made in one tick are stored together. The runtime flushes before each effect and each
 * answer, and commits before each model call and each read, which are all that a power loss can then repeat.
 */
export class Journal {
  readonly host: Host;
  readonly session: Session;
  readonly claim: Claim;
  readonly clock: WorkClock;
  /** The deaths of earlier holders that no turn has answered for yet. */
  deaths: number;
  readonly #controller = new AbortController();
  /** Bytes that the store does not have yet. */
  readonly #bytes = new Map<string, Uint8Array>();
  /** Whether the store still counts deaths against the session. */
  #hasDeaths: boolean;
  /** The calls that are reaching outside. Their results are soon synced, since they cannot be had again. */
  readonly #effects = new Set<string>();
  /** Whether a power loss could take the last commit. */
  #isUnsynced = false;
  #unwritten = nothingUnwritten();
  #writing = Promise.resolve();
  #stopLingering: (() => void) | undefined;
  #dueSync: NodeJS.Timeout | undefined;
  #halt: Halt | undefined;

  constructor(host: Host, session: Session, claim: Claim, clock: WorkClock) {
    this.host = host;
    this.session = session;
    this.claim = claim;
    this.clock = clock;
    this.deaths = claim.deaths;
    this.#hasDeaths = claim.deaths > 0;
    setMaxListeners(0, this.signal);
  }

  /** Aborts when the work on this session must stop. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  cancel(reason: unknown): void {
    if (reason instanceof Halt) this.#halt ??= reason;
    this.#controller.abort(reason);
  }

  halt(cause: unknown): void {
    this.cancel(cause instanceof Halt ? cause : new Halt("halted", { cause }));
  }

  throwIfHalted(): void {
    if (this.#halt) throw this.#halt;
  }

  record(entries: readonly Entry[]): void {
    const { host, session } = this;
    const unwritten = this.#unwritten;
    const ts = host.now();
    const observed = host.observed();
    const { notifier } = host;
    const before = notifier && beforeOf(session);
    for (const entry of entries) {
      const record = ts === session.updatedAt ? entry : { ...entry, ts };
      if (observed) for (const event of eventsOf(session, record)) unwritten.events.push([event, ts]);
      unwritten.measures.push(...measuresOf(session, record, ts));
      unwritten.head ||= CHANGES_HEAD.has(entry.type) || (entry.type === "step" && session.turn.deferred !== undefined);
      unwritten.needsSync ||= IS_TOLD.has(entry.type);
      if (entry.type === "result" && this.#effects.delete(entry.id)) unwritten.hasEffectResult = true;
      apply(session, record);
      unwritten.records.push(record);
      if (entry.type === "end" && session.turn.contextId) unwritten.endedContexts.push(session.turn.contextId);
    }
    if (before) {
      const origin = `${session.uid} ${session.counts.records}`;
      unwritten.notices.push(...notifier.address(noticesOf(before, session, entries), origin));
    }
    this.#stopLingering ??= after(LINGER_MS, () => this.commitInBackground());
  }

  /** Takes over another session's records as they are, announcing nothing. */
  inherit(records: readonly SessionRecord[]): void {
    for (const record of records) {
      apply(this.session, record);
      this.#unwritten.records.push(record);
    }
  }

  /** Stores a blob with the records made in this tick. */
  attach({ hash, bytes }: Blob): void {
    this.#unwritten.blobs.push({ hash, bytes });
    if (bytes) this.#bytes.set(hash, bytes);
  }

  /** Takes a firing off the queue with the records made in this tick. */
  dequeue(id: string): void {
    this.#unwritten.dequeue = id;
  }

  /** Counts a call with the records made in this tick. It must be flushed before another is counted. */
  count(tally: Tally): Counting {
    this.#unwritten.counting = { tally };
    return this.#unwritten.counting;
  }

  /** Takes a call out of every limit's count, with the records made in this tick. */
  giveBack(call: string): void {
    this.#unwritten.giveBack = [...(this.#unwritten.giveBack ?? []), call];
  }

  /** An outage halts the turn, so that it is not stored as the answer of whichever call was reading. */
  readonly readBlob = async (hash: string): Promise<Uint8Array> => {
    try {
      return this.#bytes.get(hash) ?? (await this.clock.stoppedFor(readBlob(this.host.store, hash)));
    } catch (error) {
      if (isOutage(error)) this.halt(error);
      throw error;
    }
  };

  /** Resolves once everything recorded so far would survive a power loss. After one failure, every later write fails too. */
  flush(options: Pick<Commit, "release"> = {}): Promise<void> {
    this.#writing = this.#writing.then(() => this.#write(options));
    return this.#writing;
  }

  /** The same before a call that reaches outside, whose result is then synced within `SYNC_WITHIN_MS` of its commit. */
  flushForEffect(callId: string): Promise<void> {
    this.#effects.add(callId);
    return this.flush();
  }

  /** Resolves once everything recorded so far would survive the death of this process. */
  commit(): Promise<void> {
    this.#writing = this.#writing.then(() => this.#write({ unsynced: !this.#unwritten.needsSync }));
    return this.#writing;
  }

  /** The same for the session's first `count` records, which costs nothing if a commit has taken them already. */
  commitThrough(count: number): Promise<void> {
    return count > this.session.counts.records - this.#unwritten.records.length ? this.commit() : this.#writing;
  }

  /** For a claim that no longer surely `stands`. Asks the store, and halts the turn if another holder has taken over. */
  renewClaim(): Promise<void> {
    this.#writing = this.#writing.then(async () => {
      if (this.claim.stands()) return;
      await this.#append({ records: [] });
      if (!this.claim.stands()) await sleep(LEASE_PAUSE_MS);
    });
    return this.#writing;
  }

  /** A failure reaches the turn through `signal`. */
  commitInBackground(): void {
    this.commit().catch(() => {});
  }

  async #write({ release, unsynced = false }: Pick<Commit, "release" | "unsynced">): Promise<void> {
    this.#stopLingering?.();
    this.#stopLingering = undefined;
    const { records, events, measures, blobs, head, dequeue, giveBack, counting, notices, endedContexts } =
      this.#unwritten;
    const isEmpty = records.length === 0 && dequeue === undefined && !counting;
    if (isEmpty && (unsynced || !this.#isUnsynced)) return;
    this.#isUnsynced = unsynced && !this.claim.syncsEveryCommit;
    this.#planSync(this.#unwritten.hasEffectResult);
    this.#unwritten = nothingUnwritten();
    const progress = this.#hasDeaths && records.some(isProgress);
    if (progress) this.#hasDeaths = false;
    const commit = { records, blobs, notices, dequeue, release, unsynced, progress, giveBack, tally: counting?.tally };
    const exceeded = await this.#append({ ...commit, head: head ? headOf(this.session) : undefined });
    if (counting) counting.exceeded = exceeded;
    for (const { hash } of blobs) this.#bytes.delete(hash);
    this.host.meter.count(this.session.workflow, measures);
    if (notices.length > 0) this.host.notifier?.send();
    for (const [event, ts] of events) this.host.emit(this.session, event, ts);
    // The turn has ended whatever happens here, and a context that is left behind is swept up.
    for (const id of endedContexts) await this.host.contexts.forget(id).catch(() => {});
  }

  #planSync(isOwed: boolean): void {
    if (!this.#isUnsynced) {
      clearTimeout(this.#dueSync);
      this.#dueSync = undefined;
    } else if (isOwed) this.#dueSync ??= setTimeout(() => this.flush().catch(() => {}), SYNC_WITHIN_MS);
  }

  async #append(commit: Commit): ReturnType<Claim["append"]> {
    try {
      return await this.clock.stoppedFor(this.claim.append(commit));
    } catch (error) {
      this.halt(error);
      throw this.#halt;
    }
  }
}

/** An error is none, since a call that killed its process is answered with one. */
function isProgress(record: SessionRecord): boolean {
  return record.type === "end" || record.type === "move" || (record.type === "result" && !record.error);
}

function nothingUnwritten(): Unwritten {
  return {
    records: [],
    events: [],
    measures: [],
    blobs: [],
    notices: [],
    head: false,
    needsSync: false,
    hasEffectResult: false,
    endedContexts: [],
  };
}

export async function readBlob(store: SessionStore, hash: string): Promise<Uint8Array> {
  const bytes = await store.readBlob(hash);
  if (!bytes)
    throw new StoreFormatError(`The session store has lost the blob ${hash}. Restore the store from a backup.`);
  return bytes;
}
