// Runs a rule's check. Its reads are dispatched like any script's calls, but no rule binds them, or a check on a
// reading tool could never read.
import { readCheck } from "../../policy/rules.js";
import type { Refusal, Scope, Variables } from "../../policy/scope.js";
import { surfaceOf } from "../../policy/surface.js";
import { plainValues } from "../../policy/variables.js";
import type { HistoryMessage } from "../../session/history.js";
import { messagesOf } from "../../session/views.js";
import type { Definition } from "../../spec/machine.js";
import type { Host } from "../host.js";
import type { Turn } from "../turn.js";
import { isReadOnly } from "./effects.js";
import { runScript, type Script } from "./script.js";

export interface Checked {
  /** The call, or for a child's the call that the child runs under. */
  callId: string;
  tool: string;
  input: Record<string, unknown>;
  signal: AbortSignal;
}

const scopes = new WeakMap<Scope, Scope>();

/** `owner` is the turn whose workflow has the rule. The check sees that session, also when a child makes the call. */
export async function runCheck(owner: Turn, file: string, call: Checked): Promise<{ summary?: string } | Refusal> {
  const { session, definition } = owner;
  const { state, variables } = session;
  const { tool, input, signal } = call;
  const ended = await runScript(owner, {
    ...checkScript(definition, file, { tool, input, state, variables, messages: () => messagesOf(session) }),
    // Never that of an earlier run, whose stored answers would stand in for today's data.
    id: `${call.callId}.check${session.counts.records}-${++owner.checks}`,
    seededBy: call.callId,
    origin: "check",
    scope: readingScope(owner.host, owner.scope("hook")),
    signal,
  });
  return readCheck(file, ended);
}

/** What a check is told of a call, whether that is live or recorded. */
interface Circumstances extends Pick<Checked, "tool" | "input"> {
  state: string;
  variables: Variables;
  messages(): HistoryMessage[];
}

/** A check's source and arguments, as the sandbox takes them. */
export function checkScript(
  definition: Definition,
  file: string,
  { tool, input, state, variables, messages }: Circumstances,
): Pick<Script, "mode" | "file" | "source" | "args"> {
  const source = definition.scripts.get(file) ?? "";
  const conversation = mayReadMessages(source) && { messages: messages() };
  const args = { tool, input, state, variables: plainValues(variables), ...conversation };
  return { mode: { kind: "hook" }, file, source, args };
}

const NAMES_ITS_INPUTS = /export default (defineCheck\()?(async ?)?(function ?\w* ?)?\(\{[\w\s,]*\}\)/;

/** Copying a conversation into the sandbox costs more than the rest of a check, so one that cannot read it is spared. */
function mayReadMessages(source: string): boolean {
  return !NAMES_ITS_INPUTS.test(source) || /\b(messages|args|arguments|globalThis)\b/.test(source);
}

/** A hook's scope, less every tool that can change something. */
export function readingScope(host: Host, hook: Scope): Scope {
  let scope = scopes.get(hook);
  if (!scope) {
    const withheld = surfaceOf(hook).flatMap((tool) => (isReadOnly({ host }, tool) ? [] : { tool, field: "rules" }));
    scope = { ...hook, inherited: { ...hook.inherited, tools: [...hook.inherited.tools, ...withheld] } };
    scopes.set(hook, scope);
  }
  return scope;
}
