// What comes up from a child: its message and its declared returns, and nothing else.

import { quoted } from "../../base/text.js";
import type { Variable } from "../../policy/scope.js";
import { attachmentPath, baseName } from "../../session/attachments.js";
import { stateOf } from "../../session/next-step.js";
import type { Spending, Usage } from "../../session/records.js";
import type { Outcome } from "../../session/views.js";
import { type FileChange, fileChange } from "../../tools/files/open-files.js";
import { definitionOfTurn, outcomeNow } from "../log/definitions.js";
import type { Journal } from "../log/journal.js";
import { storedFiles, type Turn } from "../turn.js";
import type { Result } from "./results.js";

export interface ChildOutcome {
  outcome: Outcome;
  usage: Usage | undefined;
  spent: Spending;
  /** Whether none of its calls can have had an effect. */
  idle: boolean;
  /** The names that the child's trigger returns, and the bytes of those that are files. */
  declared: string[];
  files: Map<string, Uint8Array>;
}

export async function outcomeOfChild(journal: Journal): Promise<ChildOutcome> {
  const { host, session } = journal;
  const definition = await definitionOfTurn(host, session);
  const { machine } = definition;
  const outcome = outcomeNow(session, definition);
  const returns = machine.triggers.get(session.trigger.id)?.returns ?? [];
  const files = new Map<string, Uint8Array>();
  for (const { name, type } of returns) {
    const path = outcome.returns?.[name];
    if (type !== "file" || typeof path !== "string") continue;
    files.set(name, await storedFiles(host, session, machine, stateOf(session, machine), journal.readBlob).read(path));
  }
  if (!session.pending) host.sandbox.dropRepl(session.uid);
  return {
    outcome,
    usage: session.usage,
    spent: session.spent,
    idle: session.effects.standing === 0,
    declared: returns.map(({ name }) => name),
    files,
  };
}

export function resultOfChild(caller: Turn, number: number, { outcome, declared, files }: ChildOutcome): Result {
  if (outcome.kind !== "completed") return { error: shortfall(outcome) };
  if (declared.length === 0) return { text: outcome.reply };
  const values = new Map(Object.entries(outcome.returns ?? {}));
  return resultOfReturns(caller, number, { message: outcome.reply, declared, values, files });
}

interface Returned extends Pick<ChildOutcome, "declared" | "files"> {
  message: string;
  /** The returns that were set. */
  values: Map<string, unknown>;
}

/** Copies a completed child's files and variables up to its caller. */
export function resultOfReturns(caller: Turn, number: number, { message, declared, values, files }: Returned): Result {
  const copies: FileChange[] = [];
  const frozen = caller.frozen();
  const taken = {
    has: (path: string) =>
      caller.session.files.has(path) || frozen.files.has(path) || copies.some((copy) => copy.path === path),
  };
  for (const [name, bytes] of files) {
    const path = attachmentPath(taken, baseName(String(values.get(name))));
    copies.push(fileChange(path, bytes));
    values.set(name, path);
  }

  const set: Record<string, Variable> = {};
  for (const [name, value] of values) {
    if (mayReplace(caller, name, number) && !frozen.variables.has(name)) set[name] = { value, child: number };
  }
  const unset = declared.filter((name) => !values.has(name));
  const note = `Not all return variables were set by the sub-workflow: ${quoted(unset)} ${unset.length > 1 ? "were" : "was"} not set.`;
  const returns = {
    ...Object.fromEntries(declared.map((name) => [name, values.get(name) ?? null])),
    ...(unset.length > 0 && { note }),
  };
  return {
    text: JSON.stringify({ message, returns }),
    files: copies,
    entries: Object.keys(set).length > 0 ? [{ type: "variables", set }] : [],
  };
}

/** A return replaces only what an earlier child returned, so the last in call order wins whichever finishes first. */
function mayReplace({ session, machine }: Turn, name: string, number: number): boolean {
  const held = session.variables.get(name);
  const isReserved = machine.variableOwners.has(name) || machine.inputOnlyVariables.has(name);
  return !isReserved && (!held || (held.child !== undefined && held.child < number));
}

function shortfall({ kind, workflow, sessionId, state, exit, rejected }: Outcome): string {
  const child = `The sub-workflow '${workflow}' (session '${sessionId}')`;
  if (kind === "parked") {
    return `parked: ${child} is waiting in '${state}'. Only an agent's own call can wait for a sub-workflow.`;
  }
  if (exit?.success === false) return `${child} failed in '${state}' with the code '${exit.code}': ${exit.reason}`;
  return `${child} was rejected in '${state}': ${rejected}`;
}
