// Who may do what.
import type { Runtime } from "../sdk/runtime.js";
import type { Identity, Role } from "../sdk/server-options.js";
import type { SessionDetail } from "../sdk/sessions.js";
import type { Pending } from "../session/park.js";
import type { SessionHead } from "../store/port.js";
import { HttpError } from "./http-error.js";

const CHILDREN_PAGE = 500;

const RIGHTS = {
  read: { roles: ["caller", "approver", "admin"], what: "read workflows and sessions" },
  /** Fire triggers; and message, deliver to and cancel the sessions that one can see. */
  send: { roles: ["caller", "admin"], what: "start or steer sessions" },
  decide: { roles: ["approver", "admin"], what: "see or make decisions" },
  /** A fork can repeat what followed an approval, and a case holds all that graders and scripts did. */
  copy: { roles: ["admin"], what: "fork a session or download it as a case" },
} satisfies Record<string, { roles: Role[]; what: string }>;

export type Right = keyof typeof RIGHTS;

export function has({ role }: Identity, right: Right): boolean {
  return RIGHTS[right].roles.some((allowed) => allowed === role);
}

export function demand(identity: Identity, right: Right): Identity {
  if (has(identity, right)) return identity;
  const { roles, what } = RIGHTS[right];
  throw new HttpError("forbidden", `The role '${identity.role}' may not ${what}. That takes ${roles.join(" or ")}.`);
}

export function mayDecide(identity: Identity, pending: Pending | undefined): boolean {
  return has(identity, "decide") && pending?.channel === "decision" && isListed(identity, pending.approvers);
}

function isListed({ name }: Identity, approvers: readonly string[]): boolean {
  return approvers.length === 0 || approvers.includes(name);
}

/** A session's head. One that so far exists only as a queued firing is `running`, in no state. */
export type Head = Omit<SessionHead, "uid"> & { isUnstarted?: true };

export async function findHead({ store, sessions }: Runtime, sessionId: string): Promise<Head | undefined> {
  const head = await store.head(sessionId);
  if (head) return head;
  const queued = await sessions.queued(sessionId);
  // It may have started since the first look.
  const started = await store.head(sessionId);
  if (started || !queued) return started;
  const { workflow, principal, queuedAt } = queued;
  const times = { createdAt: queuedAt, updatedAt: queuedAt };
  return { sessionId, workflow, principal, status: "running", state: "", ...times, isUnstarted: true };
}

/**
 * A caller sees the sessions that it started, with their children. An approver sees what they may decide, or did, and
 * the sessions above it, since a child's decision is answered with its caller's outcome.
 */
export async function maySee(runtime: Runtime, identity: Identity, head: Head): Promise<boolean> {
  if (identity.role === "admin") return true;
  if (identity.role === "caller") {
    if (head.parentSessionId === undefined) return head.principal === identity.name;
    const parent = await runtime.store.head(head.parentSessionId);
    return parent !== undefined && maySee(runtime, identity, parent);
  }
  if (head.approvers && isListed(identity, head.approvers)) return true;
  const session = await runtime.sessions.get(head.sessionId);
  if (session?.trail.some(({ by }) => by === identity.name)) return true;
  for (const child of await childrenOf(runtime, head.sessionId)) {
    if (await maySee(runtime, identity, child)) return true;
  }
  return false;
}

/** Oldest first. */
export async function childrenOf({ store }: Runtime, parentSessionId: string): Promise<SessionHead[]> {
  const children: SessionHead[] = [];
  let cursor: string | undefined;
  do {
    const { heads, next } = await store.list({ parentSessionId, limit: CHILDREN_PAGE, cursor });
    children.push(...heads);
    cursor = next;
  } while (cursor !== undefined);
  return children.reverse();
}

/** A session that someone may not see is, to them, not there. */
export async function visibleHead(runtime: Runtime, identity: Identity, sessionId: string): Promise<Head> {
  const head = await findHead(runtime, sessionId);
  if (head && (await maySee(runtime, identity, head))) return head;
  throw noSuchSession(sessionId);
}

/** For what needs the session's log. */
export async function startedHead(runtime: Runtime, identity: Identity, sessionId: string): Promise<Head> {
  const head = await visibleHead(runtime, identity, sessionId);
  if (!head.isUnstarted) return head;
  throw new HttpError("conflict", `Session '${sessionId}' is queued and has not started. Try again once it has.`);
}

export async function visibleSession(runtime: Runtime, identity: Identity, sessionId: string): Promise<SessionDetail> {
  const { isUnstarted, ...head } = await visibleHead(runtime, identity, sessionId);
  if (isUnstarted) {
    const at = new Date(head.createdAt).toISOString();
    return { ...head, createdAt: at, updatedAt: at, variables: {}, trail: [], steps: 0, messages: [] };
  }
  const session = await runtime.sessions.get(sessionId);
  if (!session) throw noSuchSession(sessionId);
  return session;
}

export function noSuchSession(sessionId: string): HttpError {
  return new HttpError("not-found", `There is no session '${sessionId}' that you may see. Ids are case-sensitive.`);
}
