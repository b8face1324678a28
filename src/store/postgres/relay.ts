import { uptimeMs } from "../../base/uptime.js";
import { notify } from "../listeners.js";
import type { Relay } from "../port.js";
import type { Database } from "./database.js";
import type { Owner } from "./owner.js";
import { Rounds } from "./rounds.js";
import { StandingConnection } from "./standing-connection.js";

const channel = "archmax_live";
const askAgainMs = 1_000;
const wantedForMs = 5_000;
/** A notification holds under 8,000 bytes. */
const pieceChars = 7_900;

/** All that one process has to say in one round. */
interface Bulletin {
  from: string;
  wanted: string[];
  messages: [sessionId: string, message: unknown][];
}

/**
 * Passes messages by NOTIFY, outside any transaction that writes. Listeners keep saying which sessions they want, so
 * the text of a session that nobody follows is never sent.
 */
export class PostgresRelay implements Relay {
  readonly #database: Database;
  readonly #id: string;
  readonly #connection: StandingConnection;
  readonly #rounds: Rounds;
  readonly #listeners = new Map<string, Set<(message: unknown) => void>>();
  /** Until when other processes want each session, soonest first. */
  readonly #wantedUntil = new Map<string, number>();
  #unasked = new Set<string>();
  #askedAt = 0;
  #outbox: Bulletin["messages"] = [];
  #incoming = "";

  constructor(database: Database, { id, leaseMs }: Owner) {
    this.#database = database;
    this.#id = id;
    this.#connection = new StandingConnection(database, {
      setUp: `LISTEN ${channel}`,
      leaseMs,
      // The rest of a bulletin whose beginning was missed does not parse.
      onNotification: (piece) => notify(() => this.#receive(piece)),
    });
    this.#rounds = new Rounds(
      () => this.#publish(),
      () => !database.isClosed && this.#listeners.size + this.#outbox.length > 0,
    );
  }

  open(): Promise<void> {
    return this.#connection.open();
  }

  send(sessionId: string, message: unknown): void {
    void this.open();
    if ((this.#wantedUntil.get(sessionId) ?? 0) < uptimeMs()) return;
    this.#outbox.push([sessionId, message]);
    this.#rounds.setTimer();
  }

  listen(sessionId: string, listener: (message: unknown) => void): () => void {
    const listeners = this.#listeners.get(sessionId) ?? new Set();
    this.#listeners.set(sessionId, listeners.add(listener));
    this.#unasked.add(sessionId);
    void this.open().then(() => this.#rounds.run());
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(sessionId);
    };
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async #publish(): Promise<void> {
    if (uptimeMs() - this.#askedAt > askAgainMs) {
      this.#askedAt = uptimeMs();
      this.#unasked = new Set(this.#listeners.keys());
    }
    const bulletin: Bulletin = { from: this.#id, wanted: [...this.#unasked], messages: this.#outbox };
    if (bulletin.wanted.length + bulletin.messages.length === 0) return;
    this.#unasked.clear();
    this.#outbox = [];
    const text = Buffer.from(JSON.stringify(bulletin)).toString("base64");
    const count = Math.ceil(text.length / pieceChars);
    // One transaction's notifications arrive together and in order. The numbers keep equal pieces from being merged.
    const pieces = Array.from(
      { length: count },
      (_, index) => `${index + 1} ${count} ${text.slice(index * pieceChars, (index + 1) * pieceChars)}`,
    );
    await this.#database
      .query(`SELECT pg_notify('${channel}', unnest($1::text[]))`, [pieces], { once: true })
      // What matters of a message is also stored.
      .catch(() => {});
  }

  #receive(piece: string): void {
    const [number, count, text] = piece.split(" ");
    this.#incoming = (number === "1" ? "" : this.#incoming) + text;
    if (number !== count) return;
    const { from, wanted, messages }: Bulletin = JSON.parse(Buffer.from(this.#incoming, "base64").toString());
    if (from === this.#id) return;
    const now = uptimeMs();
    for (const sessionId of wanted) {
      this.#wantedUntil.delete(sessionId);
      this.#wantedUntil.set(sessionId, now + wantedForMs);
    }
    for (const [sessionId, until] of this.#wantedUntil) {
      if (until > now) break;
      this.#wantedUntil.delete(sessionId);
    }
    for (const [sessionId, message] of messages) {
      for (const listener of this.#listeners.get(sessionId) ?? []) notify(() => listener(message));
    }
  }
}
