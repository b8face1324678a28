import type { ModelRequest, ToolSpec } from "../model/port.js";
import type { Scope } from "../policy/scope.js";
import { surfaceOf } from "../policy/surface.js";
import type { Pending } from "../session/park.js";
import type { Brief } from "../session/session.js";
import type { Definition, Machine, State } from "../spec/machine.js";
import { agentPrompt, GRADER_PROMPT, type Uses, usesOf } from "./platform.js";
import { agentBlock, graderTask, type HostText, parkedBlock, stablePart } from "./system.js";
import { timeOfDay } from "./time.js";

type System = ModelRequest["system"];

export interface PromptSources {
  hostText: HostText;
  definition: Definition;
  scopeOf(state: State): Scope;
  /** Nothing for a tool that the host does not have. */
  specOf(name: string, state: State): ToolSpec | undefined;
}

/**
 * What a workflow's models are shown in each state. Only the news depends on a session, so each part is
 * made once, and every request that repeats it gets the same object and the same bytes.
 */
export class WorkflowPrompts {
  readonly machine: Machine;
  readonly #sources: PromptSources;
  readonly #agentStates: State[];
  readonly #uses: Uses;
  readonly #stable: string;
  readonly #systems = new Map<string, System>();
  readonly #tools = new Map<State, readonly ToolSpec[]>();
  readonly #news = new WeakMap<Brief, { earlier: Brief | undefined; text: string }>();
  #agentTools: readonly ToolSpec[] | undefined;

  constructor(sources: PromptSources) {
    const { hostText, definition, scopeOf } = sources;
    this.machine = definition.machine;
    this.#sources = sources;
    this.#agentStates = [...this.machine.states.values()].filter(({ type }) => type === "agent");
    const tools = new Set(this.#agentStates.flatMap((state) => surfaceOf(scopeOf(state))));
    this.#uses = usesOf(this.machine, tools, hostText.skills.size > 0);
    this.#stable = stablePart(hostText, definition, agentPrompt(this.#uses));
  }

  /** An agent's or a grader's. `trigger` is the one whose returns are owed. */
  system(state: State, trigger: string): System {
    const { hostText, scopeOf } = this.#sources;
    const key = `${state.slug} ${trigger}`;
    const system =
      this.#systems.get(key) ??
      (state.type === "grader"
        ? { stable: GRADER_PROMPT, state: state.instructions ?? "" }
        : { stable: this.#stable, state: agentBlock(hostText, scopeOf(state), this.machine.triggers.get(trigger)) });
    this.#systems.set(key, system);
    return system;
  }

  /** For a reply-only call. */
  parkedSystem(state: string, pending: Pending): System {
    return { stable: this.#stable, state: parkedBlock(state, pending) };
  }

  tools(state: State): readonly ToolSpec[] {
    const { scopeOf, specOf } = this.#sources;
    const tools = this.#tools.get(state) ?? surfaceOf(scopeOf(state)).flatMap((name) => specOf(name, state) ?? []);
    this.#tools.set(state, tools);
    return tools;
  }

  /** Every tool that the agent has in some state. */
  agentTools(): readonly ToolSpec[] {
    this.#agentTools ??= [
      ...new Map(this.#agentStates.flatMap((state) => this.tools(state)).map((tool) => [tool.name, tool])).values(),
    ];
    return this.#agentTools;
  }

  /** What varies, and so goes in the conversation: the time, the variables' names and what a park waits for, where `earlier` had others. */
  news(brief: Brief, earlier?: Brief): string {
    const known = this.#news.get(brief);
    if (known && known.earlier === earlier) return known.text;
    const names = this.#uses.variables ? brief.variables.join(", ") : "";
    const { pending } = brief;
    const awaited = pending?.channel === "input" ? pending.reason : pending?.call && pending.instructions;
    const lines = [
      brief.opening !== earlier?.opening && this.#time(brief),
      names !== "" && names !== earlier?.variables.join(", ") && `Variables set: ${names}`,
      pending?.seq !== earlier?.pending?.seq && awaited && `Waiting for: ${awaited}`,
    ];
    const text = lines.filter(Boolean).join("\n");
    this.#news.set(brief, { earlier, text });
    return text;
  }

  /** A grader's first message. */
  graderTask(state: State, brief: Pick<Brief, "opening" | "trigger" | "variables">): string {
    const { hostText, scopeOf } = this.#sources;
    return graderTask(hostText, scopeOf(state), `${this.#time(brief)}\nVariables set: ${brief.variables.join(", ")}`);
  }

  #time({ opening, trigger }: Pick<Brief, "opening" | "trigger">): string {
    const { triggers, settings } = this.machine;
    const timezone = triggers.get(opening.trigger ?? trigger)?.timezone ?? triggers.get(trigger)?.timezone;
    return `Now: ${timeOfDay(opening.at, timezone ?? settings.timezone)}`;
  }
}
