import type { AuditedCall } from "../../audit/options.js";
import { shorten } from "../../base/text.js";
import { describeRule } from "../../spec/describe-rule.js";
import type { Rule } from "../../spec/machine.js";
import { openSqliteStore } from "../../store/sqlite/index.js";
import type { Context } from "../context.js";
import { counted, figure, printTable, type Span, stderr, stdout } from "../terminal.js";

const SHOWN_CHARS = 300;

export async function run(
  context: Context<{ variables?: Record<string, unknown> }>,
  [named, file]: [string, string],
): Promise<number> {
  // The workspace's own store is not opened, so that an audit leaves nothing behind.
  const runtime = await context.runtime({ workspace: { sessionStore: openSqliteStore({ memory: true }) } });
  const { slug: workflow, machine } = await runtime.workflow(named);
  const findings = new Findings(file, machine.rules);
  const { variables, json } = context.options;
  const onCall = json ? undefined : (call: AuditedCall): void => findings.add(call);
  const warnings: string[] = [];
  const report = await runtime.audit({ workflow, file, variables, onCall, onWarning: (text) => warnings.push(text) });

  const { conversations, calls, blocked } = report;
  context.result(report, () => {
    findings.print();
    const size = `${counted(calls, "call")} in ${counted(conversations, "conversation")}`;
    if (blocked.length === 0) stdout.line(["green", "✓ "], `The rules would have blocked none of ${size}.`);
    else stdout.line(["red", "✗ "], `The rules would have blocked ${figure(blocked.length)} of ${size}.`);
  });
  for (const warning of warnings) stderr.line(["yellow", "warning: "], warning);
  return blocked.length > 0 ? 1 : 0;
}

/** What is printed for people. It keeps the words of each refused call, and no conversation. */
class Findings {
  readonly #file: string;
  readonly #byRule: Map<Rule, { covered: number; blocked: number; toConfirm: number }>;
  readonly #unruled = new Map<string, number>();
  readonly #refused: Span[][] = [];

  constructor(file: string, rules: readonly Rule[]) {
    this.#file = file;
    this.#byRule = new Map(rules.map((rule) => [rule, { covered: 0, blocked: 0, toConfirm: 0 }]));
  }

  add({ conversation, line, message, tool, args, result, prompt, rules, refusal }: AuditedCall): void {
    if (rules.length === 0) this.#unruled.set(tool, (this.#unruled.get(tool) ?? 0) + 1);
    for (const rule of rules) {
      const counts = this.#byRule.get(rule);
      if (!counts) continue;
      counts.covered++;
      if (refusal && (refusal.by ?? rules[0]) === rule) counts.blocked++;
      if (!refusal && rule.confirm) counts.toConfirm++;
    }
    if (!refusal) return;
    const row = (label: string, text: string | undefined, most = SHOWN_CHARS): Span[] =>
      text === undefined ? [] : [["dim", `  ${label.padEnd(9)}`], `${shorten(text, most).replace(/\s+/g, " ")}\n`];
    this.#refused.push([
      ["bold", `Conversation ${conversation}, message ${message}`],
      ["dim", `  ${this.#file}:${line}\n`],
      ...row("user", prompt),
      ...row("call", `${tool} ${JSON.stringify(args)}`, 4 * SHOWN_CHARS),
      ...row("answer", result?.text),
      ...row("blocked", `(${refusal.rule}) ${refusal.reason}`, 4 * SHOWN_CHARS),
    ]);
  }

  print(): void {
    const rows = Array.from(this.#byRule, ([rule, { covered, blocked, toConfirm }]) => [
      figure(covered),
      figure(blocked),
      rule.confirm ? figure(toConfirm) : "-",
      describeRule(rule),
    ]);
    printTable(["CALLS", "BLOCKED", "TO CONFIRM", "RULE"], rows);
    const unruled = Array.from(this.#unruled, ([tool, calls]) => `${shorten(tool, 100)} (${figure(calls)})`);
    if (unruled.length > 0) stdout.line("\nUnder no rule: ", unruled.join(", "));
    stdout.line();
    for (const spans of this.#refused) stdout.line(...spans);
  }
}
