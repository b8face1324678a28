// An input's private `context`. It is kept beside the log, encrypted, from when the input is stored until its turn ends.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { ConfigurationError } from "../../base/errors.js";
import type { PrivateContext } from "../../session/input.js";
import type { SessionStore } from "../../store/port.js";

const SPACE = "contexts";
const KEY_SPACE = "context-key";
const CIPHER = "aes-256-gcm";
/** A context is stored just before its input, so a younger one may be about to be needed. */
const ORPHAN_AFTER_MS = 60_000;

interface Sealed {
  sessionId: string;
  storedAt: number;
  iv: string;
  tag: string;
  text: string;
}

export class PrivateContexts {
  readonly #store: SessionStore;
  #key: Buffer | undefined;

  /** Without a `secret`, the store keeps a key of its own. */
  constructor(store: SessionStore, secret: string | undefined) {
    this.#store = store;
    if (secret) this.#key = keyFrom(secret);
  }

  async keep(sessionId: string, { id, value }: PrivateContext): Promise<void> {
    if (value === undefined) return;
    const iv = randomBytes(12);
    const cipher = createCipheriv(CIPHER, await this.#theKey(), iv);
    const text = cipher.update(JSON.stringify(value), "utf8", "base64") + cipher.final("base64");
    const tag = cipher.getAuthTag().toString("base64");
    const sealed: Sealed = { sessionId, storedAt: Date.now(), iv: iv.toString("base64"), tag, text };
    await this.#store.values.swap(SPACE, id, undefined, JSON.stringify(sealed));
  }

  async read(id: string): Promise<PrivateContext["value"]> {
    const stored = await this.#store.values.get(SPACE, id);
    if (stored === undefined) return undefined;
    const { sessionId, iv, tag, text }: Sealed = JSON.parse(stored);
    const decipher = createDecipheriv(CIPHER, await this.#theKey(), Buffer.from(iv, "base64"));
    try {
      decipher.setAuthTag(Buffer.from(tag, "base64"));
      return JSON.parse(decipher.update(text, "base64", "utf8") + decipher.final("utf8"));
    } catch (cause) {
      const problem = `The context of session '${sessionId}' was stored under another key.`;
      throw new ConfigurationError(`${problem} Give every process the same ARCHMAX_CONTEXT_KEY.`, { cause });
    }
  }

  async forget(id: string): Promise<void> {
    const { values } = this.#store;
    const stored = await values.get(SPACE, id);
    if (stored !== undefined) await values.swap(SPACE, id, stored, undefined);
  }

  async forgetThoseOf(sessionIds: ReadonlySet<string>): Promise<void> {
    const { values } = this.#store;
    for (const [id, stored] of await values.entries(SPACE)) {
      const { sessionId }: Sealed = JSON.parse(stored);
      if (sessionIds.has(sessionId)) await values.swap(SPACE, id, stored, undefined);
    }
  }

  /** Deletes what a crash or a repeated input has left behind. */
  async forgetOrphans(): Promise<void> {
    const store = this.#store;
    for (const [id, stored] of await store.values.entries(SPACE)) {
      const { sessionId, storedAt }: Sealed = JSON.parse(stored);
      if (Date.now() - storedAt < ORPHAN_AFTER_MS) continue;
      // The queue is asked first, so that an input which is taken meanwhile shows as one or the other.
      const isInUse = (await store.nextQueued(sessionId)) || (await store.head(sessionId))?.status === "running";
      if (!isInUse) await store.values.swap(SPACE, id, stored, undefined);
    }
  }

  async #theKey(): Promise<Buffer> {
    if (this.#key) return this.#key;
    const { values } = this.#store;
    await values.swap(KEY_SPACE, "key", undefined, randomBytes(32).toString("hex"));
    this.#key = keyFrom(String(await values.get(KEY_SPACE, "key")));
    return this.#key;
  }
}

function keyFrom(secret: string): Buffer {
  return createHash("sha256").update(secret).digest();
}
