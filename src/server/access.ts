// Who may do what.
import type { Runtime } from "../sdk/runtime.js";
import type { SessionHead } from "../store/port.js";
import type { Identity, Pending, Role } from "./api-types.js";
import { HttpError } from "./http-error.js";

const RIGHTS = {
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

export function demand(identity: Identity, right: Right): void {
  if (has(identity, right)) return;
  const { roles, what } = RIGHTS[right];
  throw new HttpError("forbidden", `The role '${identity.role}' may not ${what}. That takes ${roles.join(" or ")}.`);
}

export function mayDecide(identity: Identity, pending: Pending | undefined): boolean {
  return has(identity, "decide") && pending?.channel === "decision" && isListed(identity, pending.approvers);
}

function isListed({ name }: Identity, approvers: readonly string[]): boolean {
  return approvers.length === 0 || approvers.includes(name);
}

/** A caller sees the sessions that it started, with their children. An approver sees what they may decide, or did. */
export async function maySee(runtime: Runtime, identity: Identity, head: SessionHead): Promise<boolean> {
  if (identity.role === "admin") return true;
  if (identity.role === "caller") {
    if (head.parentSessionId === undefined) return head.principal === identity.name;
    const parent = await runtime.store.head(head.parentSessionId);
    return parent !== undefined && maySee(runtime, identity, parent);
  }
  if (head.approvers && isListed(identity, head.approvers)) return true;
  const session = await runtime.sessions.get(head.sessionId);
  if (!session) return false;
  return mayDecide(identity, session.pending) || session.trail.some(({ by }) => by === identity.name);
}

/** A session that someone may not see is, to them, not there. */
export async function visibleHead(runtime: Runtime, identity: Identity, sessionId: string): Promise<SessionHead> {
  const head = await runtime.store.head(sessionId);
  if (head && (await maySee(runtime, identity, head))) return head;
  throw noSuchSession(sessionId);
}

export function noSuchSession(sessionId: string): HttpError {
  return new HttpError("not-found", `There is no session '${sessionId}' that you may see. Ids are case-sensitive.`);
}
