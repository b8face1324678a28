// Posts the notices that steps have committed: at least once, in order for each session, and apart from every turn.
import { createHash } from "node:crypto";
import { withDeadline } from "../base/abort.js";
import { messageOf } from "../base/errors.js";
import type { Notifier } from "../runtime/host.js";
import type { Notice } from "../session/notices.js";
import type { Outbox, StoredNotice } from "../store/port.js";
import type { Receiver } from "./receivers.js";

/** For each receiver. */
const POSTS_AT_ONCE = 32;
const ANSWER_MS = 10_000;
/** After this long, a notice that a process took is taken to have died with it. */
const LEASE_MS = ANSWER_MS + 2_000;
const LOOK_MS = 500;
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 600_000;
const GIVE_UP_MS = 86_400_000;
/** How long a process that is closing goes on posting. */
const CLOSING_MS = 2_000;

export interface NotifierOptions {
  outbox: Outbox;
  receivers: readonly Receiver[];
  consoleUrl(): string;
  now(): number;
  report(message: string): void;
}

export interface OpenNotifier extends Notifier {
  /** Sends what any process has left, from now on. Throws if a secret is missing. */
  start(): void;
  /** Deletes the notices that are a day old and whose receiver is no longer in the config. */
  tidy(): Promise<void>;
  close(): Promise<void>;
}

export function openNotifier(options: NotifierOptions): OpenNotifier {
  const { outbox, receivers, now } = options;
  const lines = receivers.map((receiver) => new Line(receiver, options));
  return {
    address: (notices, origin) =>
      notices.flatMap((notice) => {
        const id = `msg_${createHash("sha256").update(`${origin} ${notice.type}`).digest("base64url").slice(0, 27)}`;
        const wanting = receivers.filter((receiver) => receiver.wants(notice));
        return wanting.map(({ key }) => ({ id, receiver: key, body: JSON.stringify(notice), createdAt: now() }));
      }),
    send() {
      for (const line of lines) line.look();
    },
    start() {
      for (const receiver of receivers) receiver.checkSecret();
      this.send();
    },
    tidy: () =>
      outbox.dropOthers(
        receivers.map(({ key }) => key),
        now() - GIVE_UP_MS,
      ),
    close: async () => void (await Promise.all(lines.map((line) => line.close()))),
  };
}

/** One receiver's posts, so that one which is slow holds up no other. */
class Line {
  readonly #receiver: Receiver;
  readonly #options: NotifierOptions;
  readonly #posts = new Set<Promise<void>>();
  readonly #stopping = new AbortController();
  #looking: Promise<void> | undefined;
  #again = false;
  #timer: NodeJS.Timeout | undefined;
  #isFailing = false;

  constructor(receiver: Receiver, options: NotifierOptions) {
    this.#receiver = receiver;
    this.#options = options;
  }

  /** Looks for notices that are due, now and from now on. */
  look(): void {
    if (this.#stopping.signal.aborted) return;
    this.#timer ??= setInterval(() => this.look(), LOOK_MS).unref();
    this.#again = true;
    this.#looking ??= this.#takeDue().finally(() => {
      this.#looking = undefined;
      if (this.#again) this.look();
    });
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#stopping.abort(), CLOSING_MS);
    while (this.#looking || this.#posts.size > 0) await Promise.all([this.#looking, ...this.#posts]);
    this.#stopping.abort();
    clearTimeout(timer);
    clearInterval(this.#timer);
  }

  async #takeDue(): Promise<void> {
    const { outbox, now } = this.#options;
    this.#again = false;
    const room = POSTS_AT_ONCE - this.#posts.size;
    const lease = { now: now(), until: now() + LEASE_MS, latest: now() + LAST_RETRY_MS + LEASE_MS };
    // The store's faults are reported by whatever else uses it, and the next look tries again.
    const taken = room > 0 ? await outbox.take(this.#receiver.key, room, lease).catch(() => []) : [];
    for (const notice of taken) {
      const post: Promise<void> = this.#deliver(notice)
        .catch(() => {})
        .finally(() => {
          this.#posts.delete(post);
          this.look();
        });
      this.#posts.add(post);
    }
  }

  async #deliver(notice: StoredNotice): Promise<void> {
    const { outbox, now, report } = this.#options;
    const { origin } = this.#receiver;
    const fault = await this.#post(notice).catch(messageOf);
    if (fault !== undefined && this.#stopping.signal.aborted) return outbox.putOff(notice.number, now());
    if (fault !== undefined && !this.#isFailing)
      report(`Notices to ${origin} are failing, and are retried for a day. ${fault}`);
    this.#isFailing = fault !== undefined;
    const ageMs = now() - notice.createdAt;
    if (fault !== undefined && ageMs < GIVE_UP_MS) {
      const delayMs = Math.min(Math.max(ageMs / 2, FIRST_RETRY_MS), LAST_RETRY_MS);
      return outbox.putOff(notice.number, now() + Math.ceil(delayMs * (1 - Math.random() / 2)));
    }
    if (fault !== undefined) report(`The notice ${notice.id} to ${origin} was given up after a day. ${fault}`);
    await outbox.remove(notice.number);
  }

  /** Gives what went wrong, if anything did. A redirect is not followed, since it would carry the notice elsewhere. */
  async #post({ id, body }: StoredNotice): Promise<string | undefined> {
    const receiver = this.#receiver;
    const request = receiver.request(id, JSON.parse(body) as Notice, this.#options.consoleUrl());
    const deadline = { ms: ANSWER_MS, reason: () => new Error(`It did not answer within ${ANSWER_MS / 1000} s.`) };
    return withDeadline(this.#stopping.signal, deadline, async (signal) => {
      const response = await fetch(receiver.url, { method: "POST", redirect: "manual", signal, ...request });
      await response.body?.cancel();
      return response.ok ? undefined : `It answered ${response.status}.`;
    });
  }
}
