// Who may do what.
import type { Runtime } from "../sdk/runtime.js";
import type { Identity, Role } from "../sdk/server-options.js";
import type { SessionDetail } from "../sdk/sessions.js";
import { type Decider, mayDecide, userPrincipal } from "../session/deciders.js";
import type { SessionSummary } from "../session/views.js";
import type { SessionHead } from "../store/port.js";
import { HttpError, PublicError } from "./http-error.js";
import { seesAll } from "./visibility.js";

const CHILDREN_PAGE = 500;

const RIGHTS = {
  /** The sessions that `maySee` allows. */
  follow: { roles: ["user", "caller", "approver", "viewer", "admin"], what: "read sessions" },
  read: { roles: ["caller", "approver", "viewer", "admin"], what: "read workflows" },
  search: { roles: ["caller", "approver", "viewer", "admin"], what: "search sessions" },
  talk: { roles: ["user", "caller", "admin"], what: "start sessions or send them messages" },
  send: { roles: ["caller", "admin"], what: "deliver events, cancel sessions, use MCP or make user tokens" },
  /** Where `canDecide` allows. */
  decide: { roles: ["user", "caller", "approver", "admin"], what: "make decisions" },
  listDecisions: { roles: ["approver", "viewer", "admin"], what: "list decisions" },
  inspect: { roles: ["viewer", "admin"], what: "see all that graders and scripts did" },
  monitor: { roles: ["viewer", "admin"], what: "read the figures" },
  operate: { roles: ["admin"], what: "fork, repair or erase sessions" },
} satisfies Record<string, { roles: Role[]; what: string }>;

export type Right = keyof typeof RIGHTS;

export function has({ role }: Pick<Identity, "role">, right: Right): boolean {
  return RIGHTS[right].roles.some((allowed) => allowed === role);
}

export function demand(identity: Identity, right: Right): void {
  if (has(identity, right)) return;
  const { roles, what } = RIGHTS[right];
  throw new PublicError("forbidden", `The role '${identity.role}' may not ${what}. That takes ${roles.join(" or ")}.`);
}

/** Whose the sessions are that someone starts, and whom their decisions name. */
export function principalOf(identity: Identity): string {
  return identity.role === "user" ? userPrincipal(identity.name, identity.issuer) : identity.name;
}

/** A user and a caller have only the sessions that they started. */
export function isSender({ role }: Identity): boolean {
  return role === "user" || role === "caller";
}

export function deciderOf(identity: Identity): Decider {
  return { by: principalOf(identity), groups: identity.groups, senderOnly: isSender(identity) || undefined };
}

export function canDecide(
  identity: Identity,
  { pending, principal }: Pick<SessionSummary, "pending" | "principal">,
): boolean {
  return (
    has(identity, "decide") && pending?.channel === "decision" && mayDecide(pending, deciderOf(identity), principal)
  );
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
 * A user sees the sessions that they started in their workflow, and a caller its own with their children. An approver
 * sees whatever they were once asked, and the sessions above it, since a child's decision gets its caller's outcome.
 */
export async function maySee(runtime: Runtime, identity: Identity, head: Head): Promise<boolean> {
  if (seesAll(identity.role)) return true;
  const { sessionId, parentSessionId, principal, workflow } = head;
  if (identity.role === "user") {
    return parentSessionId === undefined && principal === principalOf(identity) && workflow === identity.workflow;
  }
  if (identity.role === "caller") {
    if (parentSessionId === undefined) return principal === identity.name;
    const parent = await runtime.store.head(parentSessionId);
    return parent !== undefined && maySee(runtime, identity, parent);
  }
  const wasAsked = (approvers: string[] | undefined): boolean =>
    approvers !== undefined && mayDecide({ approvers }, deciderOf(identity), undefined);
  if (wasAsked(head.approvers) || head.asked?.some(wasAsked)) return true;
  // A head that was stored in format 1 does not say who was asked.
  if (!head.asked && (await runtime.sessions.get(sessionId))?.trail.some(({ by }) => by === identity.name)) return true;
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
  return new PublicError("not-found", `There is no session '${sessionId}' that you may see. Ids are case-sensitive.`);
}
