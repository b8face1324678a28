// An input's private `context`. It is kept beside the log, encrypted, from when the input is stored until its turn ends.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { ConfigurationError } from "../../base/errors.js";
import type { PrivateContext } from "../../session/input.js";
import type { SessionStore } from "../../store/port.js";
import { ContextKeys, type KeySources } from "./context-keys.js";

const SPACE = "contexts";
const CIPHER = "aes-256-gcm";
/** A context is stored just before its input, so a younger one may be about to be needed. */
const ORPHAN_AFTER_MS = 60_000;
/** How long a turn waits for a process that has the key to its context. */
const KEY_WAIT_MS = 5 * 60_000;

interface Box {
  iv: string;
  tag: string;
  text: string;
}

interface Sealed extends Box {
  sessionId: string;
  storedAt: number;
  /** The same under other keys. */
  copies?: Box[];
  /** When a process first lacked its key. */
  missedAt?: number;
}

/** No process has turned up with a context's key, so its turn fails. */
export class ContextLostError extends ConfigurationError {}

export class PrivateContexts {
  readonly #store: SessionStore;
  readonly #keys: ContextKeys;

  constructor(store: SessionStore, sources: KeySources) {
    this.#store = store;
    this.#keys = new ContextKeys(store, sources);
  }

  async keep(sessionId: string, { id, value }: PrivateContext): Promise<void> {
    if (value === undefined) return;
    const [first, ...copies] = (await this.#keys.forSealing()).map((key) => seal(JSON.stringify(value), key));
    const sealed: Sealed = { sessionId, storedAt: Date.now(), ...(first as Box), copies };
    await this.#store.values.swap(SPACE, id, undefined, JSON.stringify(sealed));
  }

  async read(id: string): Promise<PrivateContext["value"]> {
    const { values } = this.#store;
    const stored = await values.get(SPACE, id);
    if (stored === undefined) return undefined;
    const sealed: Sealed = JSON.parse(stored);
    const { sessionId, copies = [], missedAt = Date.now() } = sealed;
    for await (const key of this.#keys.forOpening()) {
      const [json] = [sealed, ...copies].flatMap((box) => open(box, key) ?? []);
      if (json !== undefined) return JSON.parse(json);
    }

    const problem = `The context of session '${sessionId}' was stored under a key that this process does not have.`;
    const remedy = "Give every process the same ARCHMAX_CONTEXT_KEY.";
    if (Date.now() - missedAt >= KEY_WAIT_MS) {
      throw new ContextLostError(`${problem} ${remedy} Then retry the turn with its context, or send the input again.`);
    }
    if (!sealed.missedAt) await values.swap(SPACE, id, stored, JSON.stringify({ ...sealed, missedAt }));
    throw new ConfigurationError(
      `${problem} The turn waits ${KEY_WAIT_MS / 60_000} minutes for one that has it, and then fails. ${remedy}`,
    );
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
}

function seal(json: string, key: Buffer): Box {
  const iv = randomBytes(12);
  const cipher = createCipheriv(CIPHER, key, iv);
  const text = cipher.update(json, "utf8", "base64") + cipher.final("base64");
  return { iv: iv.toString("base64"), tag: cipher.getAuthTag().toString("base64"), text };
}

/** Nothing, if the key is another. */
function open({ iv, tag, text }: Box, key: Buffer): string | undefined {
  const decipher = createDecipheriv(CIPHER, key, Buffer.from(iv, "base64"));
  try {
    decipher.setAuthTag(Buffer.from(tag, "base64"));
    return decipher.update(text, "base64", "utf8") + decipher.final("utf8");
  } catch {
    return undefined;
  }
}
