// One recorded call under the rules, in a live call's order: the schema, limits, checks. Nobody is asked to confirm.
import { byDeadline } from "../base/abort.js";
import { messageOf } from "../base/errors.js";
import { blockedText, refuse } from "../policy/areas.js";
import { judge, pathGate, readCall } from "../policy/judge.js";
import { hasRuleFor, readCheck, rulesCovering } from "../policy/rules.js";
import type { Refusal, Scope, Variables } from "../policy/scope.js";
import { surfaceOf } from "../policy/surface.js";
import { plainValues } from "../policy/variables.js";
import { checkScript, readingScope } from "../runtime/calls/check.js";
import { argumentsAsJson } from "../runtime/calls/run-tool.js";
import { tallyOf } from "../runtime/calls/tally.js";
import type { Host } from "../runtime/host.js";
import type { ScriptCall } from "../sandbox/port.js";
import type { HistoryMessage } from "../session/history.js";
import { copyOf } from "../session/views.js";
import type { Definition, Rule } from "../spec/machine.js";
import type { Ceiling, Claim, SessionStore } from "../store/port.js";
import { fileTools } from "../tools/files/index.js";
import { openFiles } from "../tools/files/open-files.js";
import type { HostToolContext } from "../tools/host-tool.js";
import type { Tool } from "../tools/tool.js";
import type { PlacedCall } from "./conversations.js";
import type { AuditedCall } from "./options.js";

/** What stands in for the session of one conversation. */
export interface Setting extends Pick<HostToolContext, "principal" | "context"> {
  host: Host;
  definition: Definition;
  scope: Scope;
  variables: Variables;
  sessionId: string;
  at: number;
  messages: HistoryMessage[];
  /** Where limits count. */
  store: SessionStore;
  claim: Claim;
  signal: AbortSignal;
}

type Verdict = Pick<AuditedCall, "rules" | "refusal">;

/** A call that passes is counted, under `key`. */
export async function judgeRecorded(setting: Setting, call: PlacedCall, key: string): Promise<Verdict> {
  const { host, definition, scope, variables, sessionId, at, store, claim } = setting;
  const { machine } = definition;
  const tool = call.name;
  if (!hasRuleFor(machine, tool)) return { rules: [] };
  let rules = machine.rules.filter(({ tools }) => tools.includes(tool));
  const refused = ({ rule, reason }: Refusal, by?: Rule): Verdict => ({ rules, refusal: { rule, reason, by } });

  const hostTool = host.tools.get(tool);
  const typed = hostTool?.typed(call.args) ?? call.args;
  const parsed = call.malformed ? { problem: call.malformed } : ((await hostTool?.parse(typed)) ?? { input: typed });
  if ("problem" in parsed) return refused(refuse("rule.failed", parsed.problem));
  const args = argumentsAsJson(parsed.input, typed);
  const written = readCall(scope, tool, typed, host.mounts.realPath);
  if ("rule" in written) return refused(written);
  const covering = rulesCovering(machine, [written, { ...written, args }], variables);
  if ("allowed" in covering) return refused(covering);
  rules = covering;

  const counted = { tool, args, idempotencyKey: key, family: sessionId, at };
  const ceilings: Ceiling[] = [];
  for (const rule of rules.filter(({ limit }) => limit)) {
    const limited = tallyOf([{ workflow: machine.slug, rule }], counted);
    if ("rule" in limited) return refused(limited, rule);
    const exceeded = limited.refusals[(await store.exceededBy(limited.tally)) ?? -1];
    if (exceeded) return refused(exceeded, rule);
    ceilings.push(...limited.tally.ceilings);
  }
  for (const rule of rules) {
    const verdict = rule.check === undefined ? {} : await runCheck(setting, rule.check, call, args);
    if ("rule" in verdict) return refused(verdict, rule);
  }
  if (ceilings.length > 0) await claim.append({ records: [], tally: { call: key, at, ceilings } });
  return { rules };
}

async function runCheck(
  setting: Setting,
  file: string,
  { name: tool, known }: PlacedCall,
  input: Record<string, unknown>,
): Promise<ReturnType<typeof readCheck>> {
  const { host, definition, variables, at, messages, signal } = setting;
  const scope = readingScope(host, setting.scope);
  const state = scope.state.slug;
  const ended = await host.sandbox.evaluate({
    ...checkScript(definition, file, { tool, input, state, variables, messages: () => messages.slice(0, known) }),
    tools: surfaceOf(scope),
    limits: definition.machine.settings,
    seed: 0,
    clock: [],
    clockOffsetMs: at - Date.now(),
    call: (call) =>
      read({ ...setting, scope }, call).then(
        (text) => ({ ok: true, text }),
        (error) => ({ ok: false, text: messageOf(error) }),
      ),
    signal,
  });
  return readCheck(file, ended);
}

/** A check's call of a `readOnly` tool, or its read of a mount. There are no session files. */
async function read(setting: Setting, { tool, args }: ScriptCall): Promise<string> {
  const { host, scope, variables, sessionId, principal, context, signal } = setting;
  const verdict = judge(scope, { tool, args: Object(args) }, variables, host.mounts.realPath);
  if (!verdict.allowed) throw new Error(blockedText(verdict));
  const input = verdict.args;
  const files = openFiles({
    sessionFiles: new Map(),
    readBlob: async () => new Uint8Array(),
    mounts: host.mounts,
    gate: pathGate(scope, tool, variables, input),
  });
  async function run<Context>(found: Tool<Context> | undefined, context: Context): Promise<string> {
    if (!found) throw new Error(`'${tool}' needs a session, and an audit has none.`);
    const parsed = await found.parse(input);
    if ("problem" in parsed) throw new Error(parsed.problem);
    return found.run(parsed.input, context);
  }

  const hostTool = host.tools.get(tool);
  if (!hostTool)
    return run(
      fileTools.find(({ name }) => name === tool),
      { files, reader: "script", show: () => {} },
    );
  const reason = (): Error => new Error(`${tool} did not answer within ${hostTool.timeoutMs} ms.`);
  const told = {
    sessionId,
    workflow: scope.machine.slug,
    state: scope.state.slug,
    principal,
    variables: copyOf(plainValues(variables)),
    context,
    idempotencyKey: crypto.randomUUID(),
    workspace: files,
  };
  return byDeadline(signal, { ms: hostTool.timeoutMs, reason }, (signal) => run(hostTool, { ...told, signal }));
}
