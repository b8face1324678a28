// What the log says of the gates that a session has passed: by which edge, what a decider was shown, and which calls
// have used their decision since. It needs no definition, so a guarantee that an edit adds holds of earlier steps too.
import { canonicalPath } from "../policy/paths.js";
import { plainValues, sameJson } from "../policy/variables.js";
import { isRefusal } from "../spec/routes.js";
import type { EndEntry, Ending, MoveEntry, SessionRecord, Use } from "./records.js";
import type { Approval, Session, Shown } from "./session.js";

const TRANSITIONS: ReadonlySet<MoveEntry["kind"]> = new Set(["agent", "grader", "code"]);

export function factsOf({ variables }: Pick<Session, "variables">): Record<string, unknown> {
  const { title, trigger, ...facts } = plainValues(variables);
  return facts;
}

/** A stored ending, with the facts that the log leaves out because they are in it already. */
export function withFacts(session: Session, ending: EndEntry["ending"]): Ending {
  if (ending.kind !== "parked") return ending;
  const { pending } = ending;
  if (pending.channel !== "decision") return { kind: "parked", pending };
  const standing = session.pending?.channel === "decision" && session.pending.seq === pending.seq && session.pending;
  const facts = pending.facts ?? (standing ? standing.facts : pending.child ? {} : factsOf(session));
  return { kind: "parked", pending: { ...pending, facts } };
}

/** Notes what a new park at a human state shows. */
export function applyShown(session: Session, ending: Ending, mounted: EndEntry["mounted"] = []): void {
  const pending = ending.kind === "parked" ? ending.pending : undefined;
  if (pending?.channel !== "decision" || pending.child || pending.call || pending.seq === session.pending?.seq) return;
  const { facts, evidence, transitions } = pending;
  session.visit.shown = {
    facts,
    files: new Set([...evidence.flatMap(canonical), ...filesNamedBy(session, facts)]),
    mounted: new Map(mounted.map(({ path, blob }) => [path, blob])),
    refusals: transitions.filter(isRefusal).map(({ to }) => to),
  };
}

export function filesNamedBy({ files }: Session, facts: Shown["facts"]): string[] {
  const paths = Object.values(facts).flatMap((value) => (typeof value === "string" ? canonical(value) : []));
  return paths.filter((path) => files.has(path));
}

function canonical(written: string): string[] {
  const read = canonicalPath(written);
  return "path" in read ? [read.path] : [];
}

/** Call it before the session has moved. Coming back to a state undoes its passage, so each decision stands alone. */
export function applyPassage({ passed, state, visit: { shown } }: Session, move: MoveEntry): void {
  const { to, kind, by, stays, refuses = shown?.refusals.includes(to) ?? false } = move;
  if (stays) return;
  if (kind === "trigger" || kind === "reset") passed.clear();
  if (kind === "human" && shown) passed.set(state, { to, approval: { by, refuses, shown, uses: new Map() } });
  else if (TRANSITIONS.has(kind)) passed.set(state, { to });
  passed.delete(to);
}

export function approvalsOf({ passed }: Session): Approval[] {
  return [...passed.values()].flatMap(({ approval }) => approval ?? []);
}

export function voidApprovals({ passed }: Session): void {
  for (const [state, { approval }] of passed) if (approval) passed.delete(state);
}

export function spend(session: Session, { tool, use, call }: Use): void {
  for (const { uses } of approvalsOf(session)) {
    const ofTool = uses.get(tool) ?? new Map<string, Set<string>>();
    uses.set(tool, ofTool.set(use, (ofTool.get(use) ?? new Set<string>()).add(call)));
  }
}

export function giveBack(session: Session, { tool, use, call }: Use): void {
  for (const { uses } of approvalsOf(session)) {
    const calls = uses.get(tool)?.get(use);
    if (calls?.delete(call) && calls.size === 0) uses.get(tool)?.delete(use);
  }
}

/**
 * Call it before the record is applied. Facts are frozen only while an approval can be used, so this is what keeps
 * one that becomes usable again, by an edit or by being given back, from covering other facts.
 */
export function noteChanges(session: Session, record: Extract<SessionRecord, { type: "variables" | "file" }>): void {
  const watched = [
    ...approvalsOf(session).map(({ shown }) => shown),
    ...(session.visit.shown ? [session.visit.shown] : []),
  ];
  for (const shown of watched) {
    const changed =
      record.type === "variables"
        ? changedFact(
            session,
            shown.facts,
            Object.entries(record.set).map(([name, { value }]) => [name, value]),
          )
        : changedFile(session, shown, record);
    if (changed !== undefined && !isScriptAtWork(session, record)) shown.changed ??= changed;
  }
}

function changedFact({ variables }: Session, facts: Shown["facts"], written: [string, unknown][]): string | undefined {
  return written.find(
    ([name, value]) => Object.hasOwn(facts, name) && !sameJson(variables.get(name)?.value, value),
  )?.[0];
}

function changedFile(
  { files }: Session,
  shown: Shown,
  { path, blob }: { path: string; blob: string | null },
): string | undefined {
  return shown.files.has(path) && (files.get(path)?.blob ?? null) !== blob ? path : undefined;
}

/** A code state and a hook are the author's own code. A hook can write only files. */
function isScriptAtWork({ work }: Session, { type }: SessionRecord): boolean {
  if (work.run?.script !== undefined) return true;
  return (
    type === "file" && [...work.calls.values()].some(({ entry, result }) => entry.made?.origin === "hook" && !result)
  );
}
