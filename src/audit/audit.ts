// Holds recorded conversations to a workflow's rules. No model is asked, no session is made, and only reads are run.
import { ConfigurationError, InvalidInputError, messageOf } from "../base/errors.js";
import { quoted } from "../base/text.js";
import { checkSeeds, seed } from "../policy/variables.js";
import { isReadOnly } from "../runtime/calls/effects.js";
import type { Host } from "../runtime/host.js";
import { scopeOf } from "../runtime/turn.js";
import type { Definition, Machine, State } from "../spec/machine.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import { readConversations } from "./conversations.js";
import { TranscriptError } from "./json-pieces.js";
import { judgeRecorded, type Setting } from "./judge-recorded.js";
import type { AuditedCall, AuditHook, AuditOptions, AuditReport, AuditSetup } from "./options.js";

const SETUP_KEYS = ["variables", "state", "time", "principal", "context", "onWrite"];

export async function audit(host: Host, hook: AuditHook | undefined, options: AuditOptions): Promise<AuditReport> {
  const { workflow, file, onCall, onWarning, signal = host.shutdown } = options;
  const definition = await host.definition(workflow);
  const { machine } = definition;
  if (machine.rules.length === 0) {
    throw new InvalidInputError(`The workflow '${workflow}' has no 'rules', so there is nothing to audit. Add some.`);
  }
  const problem = checkSeeds(options.variables ?? {});
  if (problem) throw new InvalidInputError(problem);
  const hasWindow = machine.rules.some(({ limit }) => limit?.across === "sessions" && limit.withinMs !== undefined);

  const report: AuditReport = { conversations: 0, calls: 0, blocked: [] };
  // Limits count in a store of their own, so that an audit neither reads nor spends the real counts.
  const store = openSqliteStore({ memory: true });
  const claim = await store.claim("audit");
  const began = host.now();
  let latest = -Infinity;
  let isEmpty = true;
  const needed = inputsOfChecks(definition);
  const unset = new Set<string>();
  try {
    for await (const { record, line, messages, calls } of readConversations(file)) {
      signal.throwIfAborted();
      const conversation = report.conversations++;
      isEmpty &&= messages.length === 0;
      const place = { conversation, record, line };
      const fromHook = async <Result>(run: () => Result): Promise<Awaited<Result>> => {
        try {
          return await run();
        } catch (cause) {
          const where = `conversation ${conversation} (${file}:${line})`;
          throw new ConfigurationError(`The config's 'audit' failed on ${where}: ${messageOf(cause)}`, { cause });
        }
      };
      const setup = await fromHook(async () => checked(await hook?.(place), machine));
      const { onWrite, variables, state, principal, context, time = began } = setup;
      const at = new Date(time).getTime();
      if (hasWindow && at < latest) {
        const remedy = "A limit with 'within' needs them in the order of time, so sort the file";
        throw new TranscriptError(file, line, `This conversation took place before the one above it. ${remedy}.`);
      }
      latest = at;

      const setting: Setting = {
        host,
        definition,
        scope: scopeOf(host, machine, state, "hook", {}),
        variables: new Map(Object.entries(seed(undefined, new Map(), { ...options.variables, ...variables }))),
        sessionId: `audit-${conversation}`,
        principal,
        context,
        at,
        messages,
        store,
        claim,
        signal,
      };
      for (const name of needed) if (!setting.variables.has(name)) unset.add(name);
      for (const call of calls) {
        const { message, name: tool, args, result, prompt } = call;
        const verdict = await judgeRecorded(setting, call, String(report.calls++));
        const { refusal } = verdict;
        if (refusal)
          report.blocked.push({ conversation, message, tool, args, rule: refusal.rule, reason: refusal.reason });
        const audited: AuditedCall = { ...place, message, tool, args, result, prompt, ...verdict };
        onCall?.(audited);
        if (onWrite && !isReadOnly({ host }, tool)) await fromHook(() => onWrite(audited));
      }
    }
  } finally {
    await claim.release();
    await store.close();
  }
  // An export that went wrong must not pass as an agent that did nothing wrong.
  if (isEmpty) throw new TranscriptError(file, 1, "It holds no messages. Name a file of recorded conversations.");
  if (unset.size > 0) {
    const remedy = "Supply it with --variables, or for each conversation from the config's 'audit'";
    onWarning?.(
      `A live session always has ${quoted([...unset])}, which a check reads, and here it was unset. ${remedy}.`,
    );
  }
  return report;
}

/** The variables that every trigger requires, and that a check seems to read. */
function inputsOfChecks({ machine, scripts }: Definition): string[] {
  const sources = machine.rules.map(({ check }) => scripts.get(check ?? "")).join("\n");
  const [first = [], ...others] = Array.from(machine.triggers.values(), ({ requires }) =>
    requires.map(({ name }) => name),
  );
  return first.filter((name) => others.every((names) => names.includes(name)) && sources.includes(`variables.${name}`));
}

/** The hook's answer, with its state looked up. */
function checked(
  given: AuditSetup | undefined,
  { states, triggers }: Machine,
): Omit<AuditSetup, "state"> & { state: State } {
  const setup = given ?? {};
  const unknown = Object.keys(setup).filter((key) => !SETUP_KEYS.includes(key));
  if (unknown.length > 0) throw new Error(`it returned ${quoted(unknown)}, and may return only ${quoted(SETUP_KEYS)}.`);
  const problem = checkSeeds(setup.variables ?? {});
  if (problem) throw new Error(problem);
  if (Number.isNaN(new Date(setup.time ?? 0).getTime())) throw new Error(`'${setup.time}' is not a time.`);
  const [first] = triggers.values();
  const state = states.get(setup.state ?? first?.entry ?? "");
  if (!state) throw new Error(`the workflow has no state '${setup.state}'.`);
  return { ...setup, state };
}
