// What a state's model is shown, derived from the same data that judges its calls.
import type { ModelRequest, ToolSpec } from "../../model/port.js";
import type { Scope } from "../../policy/scope.js";
import { surfaceOf } from "../../policy/surface.js";
import { agentSystem, type Briefing } from "../../prompt/system.js";
import type { Definition } from "../../spec/machine.js";
import { builtInTools } from "../../tools/built-in.js";
import { workflowTool } from "../../tools/workflow-tool.js";
import type { Host } from "../host.js";
import type { Turn } from "../turn.js";

const toolsByScope = new WeakMap<Scope, readonly ToolSpec[]>();
const systemsByBrief = new WeakMap<Briefing["brief"], ModelRequest["system"]>();
const latestSystems = new WeakMap<Scope, ModelRequest["system"]>();

export function offeredTools(host: Pick<Host, "tools">, definition: Definition, scope: Scope): readonly ToolSpec[] {
  const offered =
    toolsByScope.get(scope) ??
    surfaceOf(scope).flatMap((name) => {
      const tool = builtInTools.get(name) ?? host.tools.get(name) ?? workflowTool(definition, name);
      return tool ? [{ name, description: tool.description, parameters: tool.parameters }] : [];
    });
  toolsByScope.set(scope, offered);
  return offered;
}

export function briefingOf(turn: Turn): Briefing {
  const { host, definition, session, trigger } = turn;
  return { voice: host.voice, definition, scope: turn.scope("state"), brief: session.visit.brief, trigger };
}

/** One object for the whole visit, and for other sessions' visits that read the same. */
export function systemOf(briefing: Briefing): ModelRequest["system"] {
  const known = systemsByBrief.get(briefing.brief);
  if (known) return known;
  const made = agentSystem(briefing);
  const latest = latestSystems.get(briefing.scope);
  const system = latest?.state === made.state && latest.stable === made.stable ? latest : made;
  latestSystems.set(briefing.scope, system);
  systemsByBrief.set(briefing.brief, system);
  return system;
}
