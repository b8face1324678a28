// The text of a system message, and of a grader's task.
import type { Scope } from "../policy/scope.js";
import { constraintsOf, mountsOf, skillsOf, surfaceOf } from "../policy/surface.js";
import { isTerminal, stateNamed } from "../session/next-step.js";
import type { Pending } from "../session/park.js";
import type { Definition, Machine, State, Trigger } from "../spec/machine.js";
import { describeEntry } from "../spec/signature.js";

/** What the workspace and the host add to a prompt. */
export interface HostText {
  /** AGENTS.md */
  persona?: string;
  systemPrompt?: string;
  skills: ReadonlyMap<string, { description: string }>;
}

const MARKERS = { human: "human decision node", grader: "grader", code: "code", agent: undefined };

/** The part that is the same in every state. */
export function stablePart(hostText: HostText, { machine, prose }: Definition, platform: string): string {
  const heading = machine.title === undefined ? undefined : `# ${machine.title}`;
  return paragraphs(hostText.persona, hostText.systemPrompt, platform, heading, machine.instructions, prose);
}

export function agentBlock(hostText: HostText, scope: Scope, trigger: Trigger | undefined): string {
  const { machine, state } = scope;
  return paragraphs(
    `# Current state: ${state.slug}`,
    state.instructions,
    ...reach(hostText, scope),
    typedInputs(trigger),
    owedReturns(trigger),
    isTerminal(state)
      ? "This state is terminal: finish the work here."
      : list("Transitions:", edgeLines(machine, state)),
  );
}

/** For a reply-only call. A wait's reason and a call's arguments are a model's words, and so never in a system message. */
export function parkedBlock(state: string, pending: Pending): string {
  const asked =
    pending.channel === "decision" && !pending.call ? ` The reviewer has been asked: ${pending.instructions}` : "";
  return paragraphs(
    `# Current state: ${state}`,
    pending.channel === "decision"
      ? `The session is paused until a reviewer decides. Nothing said here can decide it, so promise no result.${asked}`
      : "The session is paused until the input that it waits for arrives.",
    "No tool call will run now. Answer the person briefly, and tell them where things stand.",
  );
}

export function graderTask(hostText: HostText, scope: Scope, news: string): string {
  const { machine, state } = scope;
  return paragraphs(
    `Grade the session at the state '${state.slug}'.`,
    news,
    ...reach(hostText, scope),
    list("Transitions:", edgeLines(machine, state)),
  );
}

/** What the state can get at, and what it must leave behind. */
function reach(hostText: HostText, scope: Scope): (string | undefined)[] {
  const skills = skillsOf(scope).map(
    (slug) => `skills/${slug}/SKILL.md — ${hostText.skills.get(slug)?.description ?? ""}`,
  );
  const mounts = mountsOf(scope)
    .filter(({ mount }) => mount !== "AGENTS.md")
    .map(({ mount, writable }) => `${mount} (${writable ? "read and write" : "read only"})`);
  const { requires } = scope.state;
  return [
    list("Skills:", skills),
    list("Mounts:", mounts),
    requires.length > 0 ? `Variables to set before you advance: ${requires.join(", ")}` : undefined,
    list("Argument constraints:", constraintsOf(scope)),
    confirmedTools(scope),
  ];
}

function confirmedTools(scope: Scope): string | undefined {
  const confirmed = surfaceOf(scope).filter((tool) =>
    scope.machine.rules.some(({ tools, confirm }) => confirm && tools.includes(tool)),
  );
  if (confirmed.length === 0 || scope.state.type !== "agent") return undefined;
  return `Call these without asking first; the runtime gets any confirmation needed: ${confirmed.join(", ")}`;
}

/** A bare name is among the variables already. */
function typedInputs(trigger: Trigger | undefined): string | undefined {
  const described = trigger?.requires.filter(({ type, description }) => type ?? description) ?? [];
  const optional = trigger?.accepts.map(
    (entry) => `${describeEntry(entry)} (only if the host gave it; you cannot set it)`,
  );
  return list("The session was given these variables:", [...described.map(describeEntry), ...(optional ?? [])]);
}

function owedReturns(trigger: Trigger | undefined): string | undefined {
  return list(
    "The session must return these variables, and finishing without one fails it. Set each once its final value is known, and lock one only when it is final:",
    trigger?.returns.map(describeEntry) ?? [],
  );
}

/** An undescribed edge shows its target's instructions, which the loader allows only for agent and human targets. */
function edgeLines(machine: Machine, state: State): string[] {
  return state.transitions.map(({ to, description }) => {
    const target = stateNamed(machine, to);
    const marker = MARKERS[target.type] ?? (isTerminal(target) ? "terminal" : undefined);
    const text = description ?? (target.type === "grader" ? undefined : target.instructions?.trim());
    return `to \`${to}\`${marker ? ` (${marker})` : ""}${text ? ` — ${text}` : ""}`;
  });
}

function list(heading: string, items: readonly string[]): string | undefined {
  return items.length === 0 ? undefined : [heading, ...items.map((item) => `- ${item}`)].join("\n");
}

function paragraphs(...parts: (string | undefined)[]): string {
  return parts.flatMap((part) => part?.trim() || []).join("\n\n");
}
