import type { ModelRequest } from "../model/port.js";
import type { Scope } from "../policy/scope.js";
import { constraintsOf, mountsOf, skillsOf } from "../policy/surface.js";
import { isTerminal, stateNamed } from "../session/next-step.js";
import type { Pending } from "../session/park.js";
import type { Visit } from "../session/session.js";
import type { Definition, Machine, State, Trigger } from "../spec/machine.js";
import { describeEntry } from "../spec/signature.js";
import { AGENT_PROMPT, GRADER_PROMPT } from "./platform.js";

/** What the workspace and the host add to a prompt. */
export interface Voice {
  /** AGENTS.md */
  persona?: string;
  systemPrompt?: string;
  skills: ReadonlyMap<string, { description: string }>;
}

export interface Briefing {
  voice: Voice;
  definition: Definition;
  scope: Scope;
  brief: Visit["brief"];
  trigger: Trigger | undefined;
}

type System = ModelRequest["system"];

const MARKERS = { human: "human decision node", grader: "grader", code: "code", agent: undefined };

export function agentSystem(briefing: Briefing): System {
  const { machine, state } = briefing.scope;
  const exits = isTerminal(state)
    ? "This state is terminal: finish the work here."
    : list("Transitions:", edgeLines(machine, state));
  return {
    stable: stablePart(briefing),
    state: paragraphs(
      `# Current state: ${state.slug}`,
      dateLine(briefing),
      state.instructions,
      ...reach(briefing),
      typedInputs(briefing.trigger),
      owedReturns(briefing.trigger),
      exits,
    ),
  };
}

/** For the reply-only call of a parked session. */
export function parkedSystem(briefing: Briefing, pending: Pending): System {
  const awaited =
    pending.channel === "decision"
      ? `The session is paused until a reviewer decides. Nothing said here can decide it, so promise no result. The reviewer has been asked: ${pending.instructions}`
      : `The session is paused until more input arrives: ${pending.reason}`;
  return {
    stable: stablePart(briefing),
    state: paragraphs(
      `# Current state: ${briefing.scope.state.slug}`,
      dateLine(briefing),
      awaited,
      "You have no tools now. Answer the person briefly, and tell them where things stand.",
    ),
  };
}

export function graderSystem({ scope }: Briefing): System {
  return { stable: GRADER_PROMPT, state: scope.state.instructions ?? "" };
}

export function graderTask(briefing: Briefing): string {
  const { machine, state } = briefing.scope;
  return paragraphs(
    `Grade the session at the state '${state.slug}'.`,
    dateLine(briefing),
    ...reach(briefing),
    list("Transitions:", edgeLines(machine, state)),
  );
}

function stablePart({ voice, definition: { machine, prose } }: Briefing): string {
  const heading = machine.title === undefined ? undefined : `# ${machine.title}`;
  return paragraphs(voice.persona, voice.systemPrompt, AGENT_PROMPT, heading, machine.instructions, prose);
}

function dateLine({ brief }: Briefing): string {
  const date = new Date(brief.at);
  return `Today is ${date.toUTCString().slice(0, 3)} ${date.toISOString().slice(0, 10)} (UTC).`;
}

/** What the state can get at, and what it must leave behind. */
function reach({ voice, scope, brief }: Briefing): (string | undefined)[] {
  const skills = skillsOf(scope).map(
    (slug) => `skills/${slug}/SKILL.md — ${voice.skills.get(slug)?.description ?? ""}`,
  );
  const mounts = mountsOf(scope)
    .filter(({ mount }) => mount !== "AGENTS.md")
    .map(({ mount, writable }) => `${mount} (${writable ? "read and write" : "read only"})`);
  const { requires } = scope.state;
  return [
    list("Skills:", skills),
    list("Mounts:", mounts),
    brief.variables.length > 0 ? `Variables set on entry: ${brief.variables.join(", ")}` : undefined,
    requires.length > 0 ? `Variables to set before you advance: ${requires.join(", ")}` : undefined,
    list("Argument constraints:", constraintsOf(scope)),
  ];
}

/** A bare name is among the variables already. */
function typedInputs(trigger: Trigger | undefined): string | undefined {
  const described = trigger?.requires.filter(({ type, description }) => type ?? description) ?? [];
  return list("The session was given these variables:", described.map(describeEntry));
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
