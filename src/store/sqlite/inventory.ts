import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { decode, encode } from "../encoding.js";
import type { CountedUnder, Figure, NewNotice, QueuedFiring } from "../port.js";
import type { CountRow } from "./counts.js";
import { Database } from "./database.js";
import { noticesOf } from "./outbox.js";
import { Owner } from "./owner.js";

/** What a copy of an embedded store needs to know, and the port does not tell. It only reads. */
export class Inventory {
  readonly #directory: string;
  readonly #database: Database;

  constructor(directory: string) {
    this.#directory = directory;
    this.#database = new Database(directory);
  }

  async exists(): Promise<boolean> {
    return (await this.#database.read(() => true)) ?? false;
  }

  /** Whether a process that has written to the store is still running. */
  isInUse(): boolean {
    const folder = join(this.#directory, "owners");
    const onlooker = new Owner(this.#directory, 0);
    return existsSync(folder) && readdirSync(folder).some((owner) => onlooker.sees(owner, true));
  }

  async blobsOf(sessionId: string): Promise<string[]> {
    const [session] = await this.#all<{ key: number }>("SELECT key FROM sessions WHERE id = ?", encode(sessionId));
    return session ? this.#blobsOfReferrer(session.key) : [];
  }

  async noticesOf(sessionId: string): Promise<NewNotice[]> {
    return (await this.#database.read((connection) => noticesOf(connection, sessionId))) ?? [];
  }

  /** Oldest first. */
  async *firings(): AsyncGenerator<{ firing: QueuedFiring; under: CountedUnder; blobs: string[] }> {
    type Row = { number: number; id: string; session: string; body: string } & Record<
      keyof CountedUnder,
      string | null
    >;
    const after = async (number: number): Promise<Row | undefined> =>
      (await this.#all<Row>("SELECT * FROM firings WHERE number > ? ORDER BY number LIMIT 1", number))[0];
    for (let row = await after(0); row; row = await after(row.number)) {
      const firing = { id: decode(row.id), sessionId: decode(row.session), body: JSON.parse(row.body) };
      const [workflow, sender] = [row.workflow, row.sender].map((column) => (column ? decode(column) : undefined));
      yield { firing, under: { workflow, sender }, blobs: await this.#blobsOfReferrer(-row.number) };
    }
  }

  async values(): Promise<{ space: string; key: string; value: string }[]> {
    const rows = await this.#all<{ space: string; key: string; value: string }>("SELECT * FROM named_values");
    return rows.map(({ space, key, value }) => ({ space: decode(space), key: decode(key), value: decode(value) }));
  }

  /** What limits have counted, a page at a time, in the order of its key. */
  async *counts(): AsyncGenerator<CountRow[]> {
    const sql = "SELECT * FROM counts WHERE (counter, at, call) > (?, ?, ?) ORDER BY counter, at, call LIMIT 1000";
    let rows = await this.#all<CountRow>(sql, "", 0, "");
    for (let last = rows.at(-1); last; last = rows.at(-1)) {
      yield rows;
      rows = await this.#all<CountRow>(sql, last.counter, last.at, last.call);
    }
  }

  /** As they are stored, a page at a time. */
  async *figures(): AsyncGenerator<Figure[]> {
    for (const { span, start } of await this.#all<Figure>("SELECT DISTINCT span, start FROM figures")) {
      yield this.#all<Figure>("SELECT * FROM figures WHERE span = ? AND start = ?", span, start);
    }
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  async #blobsOfReferrer(referrer: number): Promise<string[]> {
    const sql = "SELECT hash FROM blob_references JOIN blobs ON key = blob WHERE referrer = ? ORDER BY hash";
    return (await this.#all<{ hash: string }>(sql, referrer)).map(({ hash }) => hash);
  }

  async #all<Row>(sql: string, ...parameters: unknown[]): Promise<Row[]> {
    return (await this.#database.read((connection) => connection.all<Row>(sql, ...parameters))) ?? [];
  }
}
