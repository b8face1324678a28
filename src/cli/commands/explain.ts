import type { LocatedRuling, StateExplanation } from "../../explain/explain.js";
import type { Prompt } from "../../explain/prompt.js";
import type { ExplainTarget } from "../../sdk/explain.js";
import type { Runtime } from "../../sdk/runtime.js";
import type { Context } from "../context.js";
import { counted, figure, type Span, stdout } from "../terminal.js";

type Args = [string | undefined, string | undefined];

const SECTIONS = { tools: "Tools", guards: "Guards", rules: "Rules", skills: "Skills", mounts: "Mounts" } as const;

export async function run(context: Context<{ session?: string }>, args: Args): Promise<undefined> {
  const runtime = await context.runtime();
  const target = await targetOf(runtime, args, context.options.session);
  const explanation = await runtime.explain(target);
  const { workflow, file, states } = explanation;
  context.result(explanation, () => {
    for (const [index, state] of states.entries()) {
      if (index > 0) stdout.line();
      printState(state, file);
      if (states.length === 1 && state.prompt) printPrompt(state.prompt);
    }
    if (states.length > 1) stdout.line("\n", ["dim", `'archmax explain ${workflow} <state>' prints a state's prompt.`]);
  });
}

/** Where the workflow is known without being named, a lone argument that is not its slug is a state. */
async function targetOf(runtime: Runtime, [first, second]: Args, sessionId?: string): Promise<ExplainTarget> {
  const slugs = runtime.workflows();
  const isImplied = sessionId !== undefined || slugs.length === 1;
  const isState = isImplied && second === undefined && !slugs.includes(first ?? "");
  const [named, state] = isState ? [undefined, first] : [first, second];
  return sessionId === undefined ? { workflow: (await runtime.workflow(named)).slug, state } : { sessionId, state };
}

function printState(explained: StateExplanation, file: string): void {
  const { state, type, line, prompt, trigger } = explained;
  stdout.line(["bold", state], ` (${type})  `, ["dim", `${file}:${line}`]);
  for (const key of Object.keys(SECTIONS) as (keyof typeof SECTIONS)[]) {
    if (explained[key].length > 0) stdout.line(`  ${SECTIONS[key]}`);
    for (const { name, allowed, reason, line } of grouped(explained[key])) {
      const mark: Span = key === "rules" ? ["yellow", "! "] : allowed ? ["green", "✓ "] : ["red", "✗ "];
      const words = `${key === "guards" || key === "rules" ? "" : ":"} ${reason}`;
      stdout.line("    ", mark, ["bold", name], words, ["dim", line === undefined ? "" : `  ${file}:${line}`]);
    }
  }
  if (prompt) printSize(prompt, trigger);
  else stdout.line("  No prompt: it calls no model.");
}

function printSize(prompt: Prompt, trigger: string | undefined): void {
  const { system, shared, task, tools, total } = prompt.characters;
  const parts = [
    `system ${figure(system)}, of which ${figure(shared)} shared between states`,
    ...(task > 0 ? [`first message ${figure(task)}`] : []),
    `${counted(prompt.tools.length, "tool")} ${tools > 0 ? figure(tools) : ""}`.trim(),
  ];
  const under = trigger === undefined ? "" : ` under '${trigger}'`;
  stdout.line(`  Prompt${under}: ${counted(total, "character")} `, ["dim", `(${parts.join("; ")})`]);
}

/** One line for the names that have the same cause, with what is allowed first. */
function grouped(rulings: LocatedRuling[]): LocatedRuling[] {
  const groups = new Map<string, LocatedRuling>();
  for (const ruling of rulings) {
    const key = JSON.stringify([ruling.allowed, ruling.reason, ruling.line]);
    const earlier = groups.get(key);
    groups.set(key, earlier ? { ...earlier, name: `${earlier.name}, ${ruling.name}` } : ruling);
  }
  return [...groups.values()].sort((left, right) => Number(right.allowed) - Number(left.allowed));
}

function printPrompt({ system, task, tools }: Prompt): void {
  const heading = (title: string): void => stdout.line("\n", ["cyan", `── ${title} ──`]);
  heading("System message");
  stdout.line(system);
  if (task !== undefined) {
    heading("First message");
    stdout.line(task);
  }
  if (tools.length > 0) heading("Tools");
  for (const { name, description, parameters } of tools) {
    stdout.line(["bold", name], `: ${description}\n  `, ["dim", JSON.stringify(parameters)]);
  }
}
