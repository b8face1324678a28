import type { Backlog, Figure, QueuePart, SessionHead, SessionQuery } from "./port.js";
import { searchText } from "./search.js";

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
const openInbox = "open";

export const indexedColumns = [
  "workflow",
  "status",
  "principal",
  "parent",
  "created",
  "updated",
  "wake",
  "attention",
  "search",
] as const;

/** A head as it is stored. */
export type HeadRow = Record<(typeof indexedColumns)[number], string | number | null> & {
  search: string | null;
  parked: number | null;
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
    attention: head.attention?.reason ?? null,
    search: head.texts ? searchText(head.texts) : null,
    parked: head.approvers ? (head.parkedAt ?? head.updatedAt) : null,
    head: JSON.stringify(head),
    inboxes: inboxesOf(head),
  };
}

function inboxesOf({ approvers, asked = [] }: SessionHead): string[] {
  const named = (names: string[]): string[] => (names.length === 0 ? [openInbox] : names.map(encode));
  const waiting = approvers ? [wholeInbox, ...named(approvers)] : [];
  return [...new Set([...waiting, ...asked.flatMap(named).map(everAsked)])];
}

/** The inboxes that a query looks in, if it is about decisions. */
export function inboxesFor({ decidableBy, askedOf }: SessionQuery): string[] | undefined {
  if (decidableBy === true) return [wholeInbox];
  const names = askedOf ?? decidableBy;
  if (names === undefined) return undefined;
  const waiting = [openInbox, ...[names].flat().map(encode)];
  // A head that was stored in format 1 is only in the inboxes where it waits.
  return askedOf ? [...waiting, ...waiting.map(everAsked)] : waiting;
}

/** The inbox that keeps what has ever been in this one. */
function everAsked(inbox: string): string {
  return `asked ${inbox}`;
}

/** What picks a part of the queue out of `firings`. */
export function filterFor(part: QueuePart | undefined, placeholder: string): { where: string; values: string[] } {
  if (!part) return { where: "", values: [] };
  const [column, value] = "sender" in part ? ["sender", part.sender] : ["session", part.sessionId];
  return { where: `WHERE ${column} = ${placeholder}`, values: [encode(value)] };
}

export function figureRowOf(figure: Figure): Figure {
  return { ...figure, workflow: encode(figure.workflow), label: encode(figure.label) };
}

export function figureOf(row: Figure): Figure {
  return { ...row, workflow: decode(row.workflow), label: decode(row.label) };
}

export type BacklogRow = Omit<Backlog, "waitingSince"> & { since: number | null };

export function backlogOf({ workflow, queued, waiting, since }: BacklogRow): Backlog {
  return { workflow: decode(workflow), queued, waiting, waitingSince: since ?? undefined };
}
