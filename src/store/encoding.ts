import type { SessionHead } from "./port.js";

// A caller's string is stored as JSON, because a database's text has no room for NUL or for half a character.

export function encode(text: string): string {
  return JSON.stringify(text);
}

export function encodeOptional(text: string | undefined): string | null {
  return text === undefined ? null : encode(text);
}

export function decode(column: string): string {
  return JSON.parse(column);
}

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
