// Who may make a decision. The runtime, the server's lists and what it shows all ask here.
import { InvalidDecisionTargetError, UnauthorizedDeciderError } from "./errors.js";
import type { PendingDecision } from "./park.js";

/** In `approvers`, it stands for the session's own sender. */
export const SENDER = "$user";

/** Who is deciding. A host that does not know the sender's name, such as the CLI, may give `SENDER` as `by`. */
export interface Decider {
  by?: string;
  groups?: readonly string[];
  /** For a customer or a caller, who is not staff, and so may decide only as the session's sender. */
  senderOnly?: boolean;
}

/** `sender` is the principal of the top-level session. */
export function mayDecide(
  { approvers, decider }: Pick<PendingDecision, "approvers" | "decider">,
  { by, groups = [], senderOnly }: Decider,
  sender: string | undefined,
): boolean {
  if (approvers.includes(SENDER) && (by === sender || by === SENDER)) return true;
  if (senderOnly) return false;
  if (decider === "staff" && sender !== undefined && (by === sender || by === userNameOf(sender))) return false;
  return approvers.length === 0 || approvers.some((name) => name !== SENDER && (name === by || groups.includes(name)));
}

/** Whom a printed command or a case names: the first approver who has not approved yet, if there is one. */
export function nextApprover({ approvers, approvals }: PendingDecision): string | undefined {
  return approvers.find((name) => !approvals?.by.includes(name)) ?? approvers[0];
}

/** An end user's principal. It can be nobody else's, not even that of a user whom another caller has given the name. */
export function userPrincipal(name: string, issuer?: string): string {
  return issuer === undefined ? `user:${name}` : `user@${issuer.replaceAll(":", "%3A")}:${name}`;
}

/** Nothing, unless the principal is an end user's. */
export function userNameOf(principal: string | undefined): string | undefined {
  return /^user(?:@[^:]+)?:(.+)/s.exec(principal ?? "")?.[1];
}

/** Whether a decision was refused over its choice or its decider, which another version of the workflow may not do. */
export function isOfTerms(refusal: unknown): boolean {
  return refusal instanceof InvalidDecisionTargetError || refusal instanceof UnauthorizedDeciderError;
}
