// The keys of private contexts. None that is used for sealing is in the store, so a copy of the store opens nothing.
import { createHash, randomBytes, scrypt } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { ConfigurationError } from "../../base/errors.js";
import { syncFolder } from "../../base/sync-folder.js";
import type { SessionStore } from "../../store/port.js";

const KEY_TEXT = /^[0-9a-f]{64}$/;
/** Where a store of 0.2.0 may hold the key of the contexts that were in it. */
const STORED_KEY = ["context-key", "key"] as const;
const SALT = ["context-salt", "salt"] as const;

export interface KeySources {
  /** `ARCHMAX_CONTEXT_KEY`. If it is set, nothing else seals. */
  given: string | undefined;
  /** Where this machine's key is looked for, and else made, best first. */
  folders(): string[];
  /** What every process that uses the store knows, and no copy of it holds: a database's password, if it has one. */
  secret(): string | undefined;
}

export class ContextKeys {
  readonly #store: SessionStore;
  readonly #sources: KeySources;
  #shared: Buffer | undefined;

  constructor(store: SessionStore, sources: KeySources) {
    this.#store = store;
    this.#sources = sources;
  }

  /** Other machines have the store's secret, and this one keeps its own key when that secret is changed. */
  async forSealing(): Promise<Buffer[]> {
    const { given } = this.#sources;
    if (given) return [keyFrom(given)];
    const folders = this.#sources.folders();
    const keys = [await this.#sharedKey(), machineKey(folders)].filter((key) => key !== undefined);
    if (keys.length > 0) return keys;
    throw new ConfigurationError(
      `An input's context is stored encrypted, and its key could not be written in ${folders.join(" or ")}. Set ARCHMAX_CONTEXT_KEY to a long random text.`,
    );
  }

  /** Every key that a context may have been sealed with, the cheapest first. */
  async *forOpening(): AsyncGenerator<Buffer> {
    const { given } = this.#sources;
    if (given) yield keyFrom(given);
    for (const folder of this.#sources.folders()) yield* keysIn(folder);
    const shared = await this.#sharedKey();
    if (shared) yield shared;
    const stored = await this.#store.values.get(...STORED_KEY);
    if (stored !== undefined) yield keyFrom(stored);
  }

  /** A password may be short, so each guess at it is made slow. */
  async #sharedKey(): Promise<Buffer | undefined> {
    const { values } = this.#store;
    const secret = this.#shared ? undefined : this.#sources.secret();
    if (!secret) return this.#shared;
    await values.swap(...SALT, undefined, randomBytes(16).toString("hex"));
    const salt = String(await values.get(...SALT));
    this.#shared = await promisify<string, string, number, Buffer>(scrypt)(secret, salt, 32);
    return this.#shared;
  }
}

/** It is read each time, so that nothing is sealed with a key whose file has been deleted. */
function machineKey(folders: readonly string[]): Buffer | undefined {
  for (const folder of folders) {
    const key = keysIn(folder)[0] ?? newKeyIn(folder);
    if (key) return key;
  }
  return undefined;
}

function keysIn(folder: string): Buffer[] {
  const names = attempted(() => readdirSync(folder)) ?? [];
  const texts = names.map((name) => attempted(() => readFileSync(join(folder, name), "utf8").trim()) ?? "");
  return texts.filter((text) => KEY_TEXT.test(text)).map(keyFrom);
}

/** Each key has a file of its own, so processes that start together need not agree on one. */
function newKeyIn(folder: string): Buffer | undefined {
  return attempted(() => {
    const text = randomBytes(32).toString("hex");
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, ".gitignore"), "*\n");
    writeFileSync(join(folder, `${randomBytes(4).toString("hex")}.key`), text, { mode: 0o600, flush: true });
    for (const each of [folder, dirname(folder)]) syncFolder(each);
    return keyFrom(text);
  });
}

/** A folder may be missing, read-only or another user's, and the next one is then tried. */
function attempted<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function keyFrom(secret: string): Buffer {
  return createHash("sha256").update(secret).digest();
}
