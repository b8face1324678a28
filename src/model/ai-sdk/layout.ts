// Where a request's instructions and tools go, for each way in which a model takes a change of state.
import type { Capabilities } from "../capabilities.js";
import type { Course, ModelMessage, ModelRequest, ToolSpec } from "../port.js";

export interface Layout {
  system: ModelRequest["system"];
  tools: readonly ToolSpec[];
  /** The declared tools that the model does not see until a change adds them. */
  deferred: readonly string[];
  /** The only declared tools that may be called now. Absent when the request need not say. */
  allowed?: readonly string[];
  messages: readonly ModelMessage[];
  /** By the index of the message that it precedes. */
  changes: ReadonlyMap<number, Change>;
}

/** A system message in the middle of the conversation. */
export interface Change {
  text: string;
  added: readonly string[];
  removed: readonly string[];
}

const SUPERSEDES = "This replaces the instructions of every earlier state.";

export function layoutOf(request: ModelRequest, { stateChange, toolChoiceNone }: Capabilities): Layout {
  const course = stateChange === "rewritten" ? undefined : request.course?.();
  const [first] = course?.stages ?? [];
  if (!course || !first) {
    const { system, tools, messages, asker } = request;
    const allowed = asker.purpose === "reply" && toolChoiceNone ? [] : undefined;
    return { system, tools, deferred: [], allowed, messages, changes: new Map() };
  }

  const declared = course.tools.map(({ name }) => name);
  const grown = {
    system: { stable: request.system.stable, state: first.block },
    tools: course.tools,
    messages: withTexts(request.messages, course.texts),
  };
  if (stateChange === "allowed-tools") {
    const callable = course.stages.at(-1)?.tools;
    const allowed = callable?.length === declared.length ? undefined : callable;
    return { ...grown, deferred: [], allowed, changes: changesIn(course) };
  }
  // Anthropic refuses a list in which every tool is deferred.
  const loaded = first.tools.length > 0 ? first.tools : declared.slice(0, 1);
  return { ...grown, deferred: without(declared, loaded), changes: changesIn(course, loaded) };
}

function withTexts(messages: readonly ModelMessage[], texts: Course["texts"]): ModelMessage[] {
  const changed = [...messages];
  for (const [index, text] of texts) changed[index] = { ...(messages[index] as ModelMessage), text };
  return changed;
}

/** They add and remove tools only if `loaded` says which the model starts with. */
function changesIn({ stages }: Course, loaded?: readonly string[]): Map<number, Change> {
  const changes = new Map<number, Change>();
  stages.forEach(({ from, block, tools }, index) => {
    const before = stages[index - 1];
    const text = before && before.block !== block ? `${block}\n\n${SUPERSEDES}` : "";
    const had = loaded ? (before?.tools ?? loaded) : tools;
    const [added, removed] = [without(tools, had), without(had, tools)];
    if (text !== "" || added.length + removed.length > 0) changes.set(from, { text, added, removed });
  });
  return changes;
}

function without(names: readonly string[], others: readonly string[]): string[] {
  return names.filter((name) => !others.includes(name));
}
