import { InvalidInputError } from "../base/errors.js";
import { withTodaysTerms } from "../runtime/care/amend.js";
import { deleteSession, type Erasure, eraseHolders, type Kept, pruneSessions } from "../runtime/care/removal.js";
import { readSessionFile, seedFiles } from "../runtime/care/session-files.js";
import { hold } from "../runtime/log/hold.js";
import { headsOf, indexOldHeads } from "../runtime/log/listing.js";
import { allQueued, nextQueued } from "../runtime/log/queue.js";
import { readWholeSteps } from "../runtime/log/reading.js";
import { UnknownSessionError } from "../session/errors.js";
import { fold } from "../session/fold.js";
import type { Input } from "../session/input.js";
import { exists, type Session } from "../session/session.js";
import type { SessionSummary } from "../session/views.js";
import { parseDuration } from "../spec/duration.js";
import type { SessionQuery } from "../store/port.js";
import type { Assembly } from "./assembly.js";
import { bytesOf, checkLabel, checkNewSessionId } from "./inputs.js";
import {
  type EventOptions,
  type SessionEvent,
  sessionEvents,
  type TimelineStep,
  timelineOf,
} from "./session-events.js";
import {
  detailOf,
  exportJsonOf,
  exportOf,
  readLogged,
  type SessionDetail,
  type SessionExport,
} from "./session-export.js";
import { Summaries } from "./summaries.js";

export type { SessionDetail, SessionExport };

export type SessionFilter = Omit<SessionQuery, "limit" | "cursor" | "unindexed">;

export interface QueuedInputSummary {
  type: Input["content"]["type"];
  message?: string;
  principal?: string;
  sentAt: string;
}

/** Reading and looking after stored sessions. A session that is running is shown as of its last whole step. */
export interface Sessions {
  /** Every match, newest first unless `order` says otherwise. */
  list(filter?: SessionFilter & { limit?: number }): Promise<SessionSummary[]>;
  /** One page. Pass `next` back as `cursor` for the one after. */
  page(query: SessionQuery): Promise<{ sessions: SessionSummary[]; next?: string }>;
  get(sessionId: string): Promise<SessionDetail | undefined>;
  /** The oldest input that `enqueue` stored for a session and that has not been taken. The session need not exist yet. */
  queued(sessionId: string): Promise<{ workflow: string; principal?: string; queuedAt: number } | undefined>;
  /** Every such input, oldest first. */
  queuedInputs(sessionId: string): Promise<QueuedInputSummary[]>;
  /** The numbered steps, which is what `fork` counts in. */
  timeline(sessionId: string): Promise<TimelineStep[]>;
  events(sessionId: string, options?: EventOptions): AsyncIterable<SessionEvent>;
  /** For a server: the `after` from which a new turn with this key can be followed with no need of earlier events, or 0. */
  seqBeforeTurn(sessionId: string, key: string): Promise<number>;
  files(sessionId: string): Promise<{ path: string; size: number }[]>;
  /** One of the session's own files, or a file that its pending decision shows as evidence. */
  readFile(sessionId: string, path: string): Promise<Uint8Array | undefined>;
  /** Writes files, by path, into a session between turns or before its first. */
  seed(sessionId: string, files: Record<string, string | Uint8Array>, options?: { workflow?: string }): Promise<void>;
  export(sessionId: string): Promise<SessionExport>;
  /** The same as JSON text, in pieces. It holds one file in memory at a time. */
  exportJson(sessionId: string): AsyncIterable<string>;
  /** Deletes a session and its children. Says whether it was there. */
  delete(sessionId: string): Promise<boolean>;
  /**
   * Deletes the finished sessions last changed more than `olderThan` ago (`30d`, or milliseconds), and gives their ids.
   * It keeps those with an unspent approval or an unsettled call, and tells `onKept` of each.
   */
  prune(options: { olderThan: string | number; dryRun?: boolean; onKept?(kept: Kept): void }): Promise<string[]>;
  /**
   * Lists every session, of any workflow, in which the variable has ever had the value. With `confirm` it deletes them,
   * with their children, forks, files and queued inputs, once any turn that is running has ended.
   */
  erase(options: { variable: string; value: string | number; confirm?: boolean }): Promise<Erasure>;
}

/** With `workflow`, listing and pruning cover only that workflow's sessions unless a filter says otherwise. */
export function openSessions(assembly: Assembly, workflow?: string): Sessions {
  const { host, track } = assembly;
  const summaries = new Summaries(host);
  const read = async (sessionId: string): Promise<Session> => fold(sessionId, await readWholeSteps(host, sessionId));

  async function indexFor({ search, attention }: SessionFilter): Promise<void> {
    if (search || attention) await track(() => indexOldHeads(host));
  }

  async function existing(sessionId: string): Promise<Session> {
    const session = await read(sessionId);
    if (!exists(session)) throw new UnknownSessionError(sessionId);
    return session;
  }

  return {
    async list({ limit = Number.POSITIVE_INFINITY, ...filter } = {}) {
      await indexFor(filter);
      const sessions: SessionSummary[] = [];
      for await (const head of headsOf(host, { workflow, ...filter })) {
        if (sessions.length >= limit) break;
        sessions.push(...(await summaries.of(head)));
      }
      return sessions;
    },
    async page(query) {
      await indexFor(query);
      const { heads, next } = await host.store.list({ workflow, ...query });
      return { sessions: (await Promise.all(heads.map((head) => summaries.of(head)))).flat(), next };
    },
    async get(sessionId) {
      const session = await read(sessionId);
      return exists(session) ? withTodaysTerms(host, detailOf(session)) : undefined;
    },
    async queued(sessionId) {
      const input = await nextQueued(host, sessionId);
      return input && { workflow: input.workflow, principal: input.principal, queuedAt: input.sentAt };
    },
    async queuedInputs(sessionId) {
      return (await allQueued(host, sessionId)).map(({ content, principal, sentAt }) => ({
        type: content.type,
        message: "message" in content ? content.message : undefined,
        principal,
        sentAt: new Date(sentAt).toISOString(),
      }));
    },
    async timeline(sessionId) {
      const steps = await timelineOf(assembly, sessionId);
      if (steps.length === 0) throw new UnknownSessionError(sessionId);
      return steps;
    },
    events: (sessionId, options = {}) => sessionEvents(assembly, sessionId, options),
    seqBeforeTurn: async (sessionId, key) => (await (await assembly.feeds.of(sessionId)).seqAtRest(key)) ?? 0,
    async files(sessionId) {
      const files = Array.from((await existing(sessionId)).files, ([path, { size }]) => ({ path, size }));
      return files.sort((left, right) => (left.path < right.path ? -1 : 1));
    },
    readFile: async (sessionId, path) => readSessionFile(host, await existing(sessionId), path),
    seed: (sessionId, files, options) =>
      track(async () => {
        checkNewSessionId(sessionId);
        const contents = Object.entries(files).map(([path, content]) => ({ path, bytes: bytesOf(content, path) }));
        await hold(host, sessionId, undefined, (journal) =>
          seedFiles(journal, options?.workflow ?? workflow, contents),
        );
      }),
    export: async (sessionId) => exportOf(host.store, await readLogged(host.store, sessionId)),
    async *exportJson(sessionId) {
      yield* exportJsonOf(host.store, await readLogged(host.store, sessionId));
    },
    delete: (sessionId) => track(() => deleteSession(host, sessionId)),
    prune: ({ olderThan, ...options }) =>
      track(async () => {
        const age = typeof olderThan === "string" ? parseDuration(olderThan) : olderThan;
        if (age === undefined || !(age >= 0))
          throw new InvalidInputError(`'${olderThan}' is not an age. Write it like 30d, 12h or 90m.`);
        return pruneSessions(host, { ...options, before: host.now() - age, workflow });
      }),
    erase: ({ variable, value, confirm }) =>
      track(async () => {
        checkLabel(variable, "The variable's name");
        if (typeof value !== "number" && (typeof value !== "string" || value.trim() === "")) {
          throw new InvalidInputError(`Give the value of '${variable}' to erase by, as text or a number.`);
        }
        return eraseHolders(host, { variable, value: String(value), confirm: confirm === true });
      }),
  };
}
