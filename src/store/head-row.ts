import { encode, encodeOptional } from "./encoding.js";
import type { SessionHead } from "./port.js";

/** The inbox that holds every session at a human state. A person's own inbox is their name, which is in quotes. */
export const wholeInbox = "all";
/** The inbox of the sessions that name no approvers. */
export const openInbox = "open";

export const indexedColumns = ["workflow", "status", "principal", "parent", "created", "updated", "wake"] as const;

/** A head as it is stored. */
export type HeadRow = Record<(typeof indexedColumns)[number], string | number | null> & {
  head: string;
  inboxes: string[];
};

export function rowOf(head: SessionHead): HeadRow {
  return {
    workflow: encode(head.workflow),
    status: head.status,
    principal: encodeOptional(head.principal),
    parent: encodeOptional(head.parentSessionId),
    created: head.createdAt,
    updated: head.updatedAt,
    wake: head.wakeAt ?? null,
    head: JSON.stringify(head),
    inboxes: inboxesOf(head.approvers),
  };
}

function inboxesOf(approvers: string[] | undefined): string[] {
  if (!approvers) return [];
  return approvers.length === 0 ? [wholeInbox, openInbox] : [wholeInbox, ...new Set(approvers.map(encode))];
}
