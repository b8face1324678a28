import { createHash } from "node:crypto";
import { expect } from "vitest";
import type { Commit, SessionHead, SessionStore } from "../../src/store/port.js";

/** Text that databases, drivers and hand-made queries are known to get wrong. */
export const awkwardText = "nul\u0000 half\ud83d other half\ude00 😀 \\u0000 '\"%_\n";

export function headOf(sessionId: string, fields: Partial<SessionHead> = {}): SessionHead {
  const uid = `uid-${sessionId}`;
  return { sessionId, uid, workflow: "w", status: "completed", state: "a", createdAt: 1, updatedAt: 1, ...fields };
}

export function blobOf(content: string | Uint8Array): { hash: string; bytes: Uint8Array } {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  return { hash: createHash("sha256").update(bytes).digest("hex"), bytes };
}

/** Claims a session, stores one commit and releases it. */
export async function save(store: SessionStore, sessionId: string, commit: Partial<Commit> = {}): Promise<void> {
  const claim = await store.claim(sessionId);
  try {
    await claim.append({ records: [], head: headOf(sessionId), release: true, ...commit });
  } finally {
    await claim.release();
  }
}

export async function erase(store: SessionStore, sessionId: string): Promise<void> {
  const claim = await store.claim(sessionId);
  await claim.erase();
  await claim.release();
}

/** Resolves once the claims that were asked for through this handle have their place in line. */
export async function linedUp(store: SessionStore): Promise<void> {
  await (await store.claim("a session that nobody else wants")).release();
}

/** Like `expect`, for something that another handle or process brings about in its own time. */
export function eventually<Value>(read: () => Value): ReturnType<typeof expect.poll<Value>> {
  return expect.poll(read, { interval: 10, timeout: 30_000 });
}

/** Two handles on one store that is new for each test. */
export interface Handles {
  store: SessionStore;
  other: SessionStore;
}
