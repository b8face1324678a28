/**
 * Where sessions live. A session is an append-only log of JSON records, the blobs that they refer to, and a small
 * head for finding it. The store does not read the records. Any string in them comes back unchanged.
 */
export interface SessionStore {
  /**
   * Waits, first in first out and across processes, for the sole right to write a session, which need not exist yet.
   * A holder that has died, or stalled past its lease, loses the right. Rejects with the signal's reason.
   */
  claim(sessionId: string, options?: { signal?: AbortSignal }): Promise<Claim>;
  /** Asks the current holder, in whichever process, to stop. Does nothing when there is none. */
  requestCancel(sessionId: string, by?: string): Promise<void>;
  head(sessionId: string): Promise<SessionHead | undefined>;
  /** The records from index `from` on; none for an unknown session. */
  read(sessionId: string, from?: number): Promise<unknown[]>;
  readBlob(hash: string): Promise<Uint8Array | undefined>;
  list(query: SessionQuery): Promise<{ heads: SessionHead[]; next?: string }>;
  /** The sessions with a commit or a waiting firing whose JSON contains every one of `texts`. It reads the whole store. */
  containing(texts: readonly string[]): Promise<string[]>;
  /** Frees the room that erasing needs on a full disk, if the store keeps any. */
  makeRoom?(): void;
  /**
   * Removes from the store's files whatever erased sessions have left there, or says what remains. One that `mayWait`
   * is put off while purges come often, until `close` at the latest.
   */
  purge(options: { mayWait: boolean }): Promise<string | undefined>;
  /** Stores a firing to be run later. Does nothing if one with the same `id` is still waiting. */
  enqueue(firing: QueuedFiring & CountedUnder, blobs: readonly Blob[]): Promise<void>;
  /** The oldest of the session's waiting firings. */
  nextQueued(sessionId: string): Promise<QueuedFiring | undefined>;
  /** All of them, oldest first. */
  queued(sessionId: string): Promise<QueuedFiring[]>;
  /** How many firings are waiting, in all sessions or of one session or one sender. */
  queueLength(of?: QueuePart): Promise<number>;
  /** The sessions that are `running` or have a firing waiting, and that no live process holds or waits for. */
  abandoned(): Promise<string[]>;
  /** The `deaths` that a claim would find just now. Unlike a claim, asking risks no further one. */
  deaths(sessionId: string): Promise<number>;
  /** The index of the first ceiling that the tally would pass just now. It counts nothing. */
  exceededBy(tally: Tally): Promise<number | undefined>;
  /** Calls back soon after each append to the session, by any process. Returns the function that stops it. */
  watch(sessionId: string, onAppend: () => void): () => void;
  /** For a store that is shared between machines. */
  readonly relay?: Relay;
  /** Small named values that a host keeps beside the sessions, such as token hashes. */
  readonly values: ValueStore;
  readonly outbox: Outbox;
  readonly figures: FigureStore;
  close(): Promise<void>;
}

export interface Claim {
  /** The session as it stood when the claim was granted; `length` counts its records. */
  readonly stored: { uid: string; length: number } | undefined;
  /** The firings queued before the claim was asked for and still waiting when it was granted, oldest first. */
  readonly queued: readonly QueuedFiring[];
  /** How many holders in a row died or stalled while they held the session, since the last commit with `progress`. */
  readonly deaths: number;
  /** Whether even an `unsynced` commit survives a power loss. */
  readonly syncsEveryCommit: boolean;
  /** Whether nobody can have taken over since the last append, or be about to. If not, an empty append finds out. */
  stands(): boolean;
  /** Sets the one listener, which is called at once if either has already happened. */
  onInterrupt(listener: (cause: "cancel" | "lost", by?: string) => void): void;
  /**
   * Stores the commit whole or not at all, and resolves once it and all before it would survive a power loss. Rejects with
   * `ClaimLostError` when another holder has taken over. The caller awaits one append before it starts the next.
   * A tally that would pass a ceiling is the one part that may be left out, and the answer is then that one's index.
   */
  append(commit: Commit): Promise<number | undefined>;
  /**
   * Deletes the session, its notices, the firings in `queued` and the blobs that nothing else refers to. A firing that came later
   * stays, since its sender has been told that it is stored. The claim is still held.
   */
  erase(): Promise<void>;
  /** Never rejects, and does nothing the second time. */
  release(): Promise<void>;
}

export interface Commit {
  /** May be empty, when only `dequeue` is wanted. */
  records: readonly unknown[];
  /** Given with a session's first records, and whenever it has changed. */
  head?: SessionHead;
  /** The blobs that the session refers to from now on. */
  blobs?: readonly Blob[];
  /** The id of a queued firing that this commit takes off the queue. */
  dequeue?: string;
  /** What other systems are to be told of these records. */
  notices?: readonly NewNotice[];
  /** The calls that no longer count against any limit. This comes before `tally`. */
  giveBack?: readonly string[];
  tally?: Tally;
  /** The session has got past whatever its earlier holders died of. */
  progress?: boolean;
  /** It need survive only the death of the process. */
  unsynced?: boolean;
  /** Releases the claim in the same transaction. */
  release?: boolean;
}

/**
 * One call's share in the limits that cover it. It is counted under all of them or none, and once however often it is
 * sent. Calls and counters are named by hashes. Counts belong to no session, and so outlive the erasing of any.
 */
export interface Tally {
  call: string;
  at: number;
  ceilings: Ceiling[];
}

/** Amounts are whole numbers of any size, as text. */
export interface Ceiling {
  /** The counter that `amount` is added to. */
  counter: string;
  amount: string;
  /** Those, its own among them, whose sum with `amount` may be `most` and no more. */
  counters: string[];
  most: string;
  /** What was counted at or before this time is left out. */
  since?: number;
}

/** Bytes named by their SHA-256 in hex, and stored once. `bytes` is left out for a blob that the store already has. */
export interface Blob {
  hash: string;
  bytes?: Uint8Array;
}

export interface QueuedFiring {
  id: string;
  sessionId: string;
  /** JSON. */
  body: unknown;
}

export type QueuePart = { sessionId: string } | { sender: string };

/** What a waiting firing is counted under. */
export interface CountedUnder {
  workflow?: string;
  sender?: string;
}

export type SessionStatus = "running" | "awaiting_decision" | "awaiting_input" | "completed" | "failed" | "rejected";

/** Why a session needs someone. */
export interface Attention {
  reason: "cancelled" | "failed" | "rejected" | "retrying" | "outcome-unknown";
  /** Who cancelled it, if they were named. */
  by?: string;
}

export interface SessionHead {
  /** Well-formed text with no control characters. */
  sessionId: string;
  /** Tells a session from an earlier, deleted one of the same id. */
  uid: string;
  workflow: string;
  status: SessionStatus;
  state: string;
  title?: string;
  parentSessionId?: string;
  /** Who started it, when the host said. */
  principal?: string;
  createdAt: number;
  updatedAt: number;
  /** Set while the session waits at a human state of its own: who may decide, or nobody in particular if empty. */
  approvers?: string[];
  /** Beside `approvers`: since when it has waited. */
  parkedAt?: number;
  /** Each list of `approvers` that the session has had, that one included. */
  asked?: string[][];
  /** The `seq` of the park, while the session waits for its user to confirm a call. */
  confirming?: number;
  /** When a timed wait or a human state's timeout is due. */
  wakeAt?: number;
  attention?: Attention;
  /** What `search` looks in. A head from store format 1 has neither this nor `attention`. */
  texts?: string[];
}

export interface SessionQuery {
  workflow?: string;
  statuses?: readonly SessionStatus[];
  principal?: string;
  /** `null` for top-level sessions only. */
  parentSessionId?: string | null;
  /** Only sessions at a human state of their own: any, or those that someone of these names and groups may decide. */
  decidableBy?: string | readonly string[] | true;
  /** In place of `decidableBy`: sessions that have at some time waited for someone of these names and groups to decide. */
  askedOf?: readonly string[];
  /** Words of the id, the title or a variable's short text, in any case. The last may be only the start of a word. */
  search?: string;
  /** Only sessions that need someone. */
  attention?: boolean;
  /** Only heads without `texts`. */
  unindexed?: boolean;
  dueBy?: number;
  updatedBefore?: number;
  /** `newest` by creation, the default; `waiting` by least recent update; `due`, of those with a `wakeAt`, by earliest. */
  order?: "newest" | "waiting" | "due";
  limit: number;
  /** The `next` of the page before. */
  cursor?: string;
}

/** Passes JSON about a session to those who follow it in other processes. Nothing is stored, and some may be lost. */
export interface Relay {
  send(sessionId: string, message: unknown): void;
  /** Returns the function that stops it. */
  listen(sessionId: string, listener: (message: unknown) => void): () => void;
}

export interface ValueStore {
  get(space: string, key: string): Promise<string | undefined>;
  entries(space: string): Promise<[key: string, value: string][]>;
  /** Durably sets the value, or with `undefined` removes it, only if it is now `expected`. Says whether it did. */
  swap(space: string, key: string, expected: string | undefined, value: string | undefined): Promise<boolean>;
}

/** Sums of what has happened. They belong to no session, and so outlive the erasing of any. */
export interface FigureStore {
  /** Adds each value to the stored one, without waiting for the disk, and drops the hours before `hoursFrom`. */
  add(figures: readonly Figure[], hoursFrom: number): Promise<void>;
  read(query: { span: Figure["span"]; from: number; workflow?: string }): Promise<Figure[]>;
  /** For each workflow that has anything waiting just now. */
  backlogs(): Promise<Backlog[]>;
}

export interface Figure {
  span: "hour" | "day" | "all";
  start: number;
  workflow: string;
  name: string;
  label: string;
  value: number;
}

export interface Backlog {
  workflow: string;
  /** Firings. */
  queued: number;
  /** Decisions, and when the oldest was asked for. */
  waiting: number;
  waitingSince?: number;
}

export interface NewNotice {
  id: string;
  receiver: string;
  /** JSON text. */
  body: string;
  createdAt: number;
}

export type StoredNotice = NewNotice & { number: number };

/** The notices that have been committed, and not yet delivered. */
export interface Outbox {
  /**
   * Takes notices that are due, each the oldest of its session for this receiver. They fall due again at `until`. One
   * that is due after `latest` was put off by a wrong clock, and is taken too.
   */
  take(receiver: string, most: number, times: { now: number; until: number; latest: number }): Promise<StoredNotice[]>;
  putOff(number: number, due: number): Promise<void>;
  /** Makes the session's next notice for that receiver due. */
  remove(number: number): Promise<void>;
  /** Deletes what has waited since `before` for any receiver but these. */
  dropOthers(receivers: readonly string[], before: number): Promise<void>;
}
