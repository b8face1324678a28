// The variables and files that a firing or a delivery offers a session, and how they compare with what it holds.

import { sameJson } from "../policy/variables.js";
import type { Machine, SignatureEntry, Trigger } from "../spec/machine.js";
import { inputsOf } from "../spec/signature.js";
import { type Placement, placeAttachments } from "./attachments.js";
import type { Attachment, DeliveryInput, Firing } from "./input.js";
import type { Session } from "./session.js";
import { type FileSizes, measuredIssues } from "./signature-issues.js";
import type { Issue } from "./views.js";

export interface Offer extends Placement {
  /** The arriving trigger, if the workflow declares it. */
  trigger: Trigger | undefined;
  /** What the arriving trigger, and then the session's own, say of those values. */
  typed: SignatureEntry[];
}

export function offerOf(session: Session, machine: Machine, content: Firing | DeliveryInput): Offer {
  const own = machine.triggers.get(session.trigger.id);
  const continues = content.type === "firing" && content.followUp && !session.pending;
  const trigger = continues ? (own ?? machine.triggers.get("manual")) : machine.triggers.get(content.trigger ?? "");
  // A trigger's `requires` is checked on every turn, so a follow-up brings the session's own inputs again.
  const held = continues ? (trigger?.requires ?? []).filter(({ name }) => session.variables.has(name)) : [];
  const variables = Object.fromEntries(held.map(({ name }) => [name, session.variables.get(name)?.value]));
  // The file that a pending decision shows, handed in again, is not a new one.
  const isFresh = ({ variable, blob }: Attachment): boolean =>
    session.pending?.channel !== "decision" ||
    session.files.get(String(session.variables.get(variable ?? "")?.value))?.blob !== blob;
  const offered = placeAttachments(session, {
    message: content.message,
    variables: { ...variables, ...content.variables },
    attachments: content.attachments?.filter(isFresh),
  });
  const signature = [...new Set([trigger, own])].flatMap((each) => (each ? [...inputsOf(each), ...each.returns] : []));
  return { trigger, ...offered, typed: signature.filter(({ name }) => Object.hasOwn(offered.values, name)) };
}

/** What no input may do: leave out one of `required`, miss a type, or set what a state `locks`. */
export function offerIssues(
  machine: Machine,
  { values, typed }: Offer,
  required: readonly SignatureEntry[],
  measures: { now: number; fileSizes: FileSizes },
): Issue[] {
  const owned = Object.keys(values).flatMap((name) => {
    const owner = machine.variableOwners.get(name);
    const message = `'${name}' is locked to the state '${owner}', so no input can set it: leave it out`;
    return owner === undefined ? [] : [{ name, message }];
  });
  const misfits = [...new Set([...required, ...typed])].flatMap((entry) => measuredIssues([entry], values, measures));
  return [...misfits, ...owned]
    .filter(({ name }, index, all) => all.findIndex((issue) => issue.name === name) === index)
    .map(({ name, message }) => ({ name, message }));
}

/** The names to which the offer gives another value than the session holds, or a first one. */
export function newIn(session: Session, { values }: Offer): string[] {
  return Object.keys(values).filter((name) => !sameJson(session.variables.get(name)?.value, values[name]));
}

/** Of those, the locked ones that a guard reads; and, once a person has been asked, that a trigger `requires`. */
export function changedFacts(
  session: Session,
  machine: Machine,
  offer: Offer,
): { guarded: string[]; required: string[] } {
  const changed = newIn(session, offer).filter((name) => session.variables.get(name)?.lock !== undefined);
  const triggers = session.askedPerson ? [offer.trigger, machine.triggers.get(session.trigger.id)] : [];
  return {
    guarded: changed.filter((name) => machine.guardedVariables.has(name)),
    required: changed.filter((name) => triggers.some((each) => each?.requires.some((entry) => entry.name === name))),
  };
}

const LISTED_VALUE_CHARS = 200;
const LISTED_CHARS = 1_000;

/** For a note: the short scalar values in a sentence, and the names of the rest after `others`. */
export function listValues(values: Record<string, unknown>, others: string): string[] {
  const listed: string[] = [];
  const named: string[] = [];
  let room = LISTED_CHARS;
  for (const [name, value] of Object.entries(values)) {
    const length = typeof value === "object" && value !== null ? Number.POSITIVE_INFINITY : String(value).length;
    if (length > Math.min(LISTED_VALUE_CHARS, room)) {
      named.push(name);
    } else {
      listed.push(`${name} = ${JSON.stringify(value)}`);
      room -= length;
    }
  }
  return [
    ...(listed.length > 0 ? [`Inputs: ${listed.join("; ")}.`] : []),
    ...(named.length > 0 ? [`${others}: ${named.join(", ")}.`] : []),
  ];
}
