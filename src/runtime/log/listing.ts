// Going through the store's heads.
import { exists } from "../../session/session.js";
import { headOf } from "../../session/views.js";
import { StoreFormatError } from "../../store/errors.js";
import type { SessionHead, SessionQuery } from "../../store/port.js";
import type { Host } from "../host.js";
import { hold } from "./hold.js";

const PAGE = 500;

export async function* headsOf(
  { store }: Pick<Host, "store">,
  query: Omit<SessionQuery, "limit">,
): AsyncGenerator<SessionHead> {
  let { cursor } = query;
  do {
    const page = await store.list({ ...query, cursor, limit: PAGE });
    yield* page.heads;
    cursor = page.next;
  } while (cursor !== undefined);
}

/**
 * Gives the heads that format 1 wrote their `texts` and `attention`, which only a fold of the log can tell. A running
 * session is not waited for: it gets them when its turn ends.
 */
export async function indexOldHeads(host: Host): Promise<void> {
  async function index({ sessionId, status }: SessionHead): Promise<void> {
    if (status === "running") return;
    await hold(host, sessionId, undefined, async ({ claim, session }) => {
      if (exists(session)) await claim.append({ records: [], head: headOf(session), release: true });
    }).catch((error) => {
      // A damaged session says so when it is read, and must not keep the others from being found.
      if (!(error instanceof StoreFormatError)) throw error;
    });
  }

  let cursor: string | undefined;
  do {
    const { heads, next } = await host.store.list({ unindexed: true, cursor, limit: PAGE });
    await Promise.all(heads.map(index));
    cursor = next;
  } while (cursor !== undefined);
}
