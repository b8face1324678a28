import * as z from "zod/mini";
import { quoted } from "../../base/text.js";
import type { ToolSpec } from "../../model/port.js";
import { stateNamed } from "../../session/next-step.js";
import type { JsonSchema, Machine, State } from "../../spec/machine.js";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

const MAX_EVIDENCE = 20;

export const advance = defineTool<SessionToolContext>()({
  name: "archmax_advance",
  description: "Take one of this state's transitions. The next state reads reason.",
  input: z.object({
    to: z.string(),
    reason: z.string(),
    evidence: z.optional(z.array(z.string())),
    message: z.optional(z.string()),
  }),
  async run({ to, reason, evidence = [], message }, context) {
    const { state, session, machine, files } = context;
    const targets = state.transitions.map((transition) => transition.to);
    if (!targets.includes(to)) {
      throw new Error(`'${state.slug}' has no transition to '${to}'. Choose one of ${quoted(targets)}.`);
    }
    const unset = state.requires.filter((name) => !session.variables.has(name));
    if (unset.length > 0) {
      throw new Error(`'${state.slug}' requires ${quoted(unset)}. Use archmax_set_variables, then advance again.`);
    }

    const target = stateNamed(machine, to);
    if (evidence.length > 0 && target.type !== "human") {
      throw new Error(`evidence goes only to a human state, and '${to}' is not one. Advance without it.`);
    }
    if (evidence.length > MAX_EVIDENCE) throw new Error(`evidence takes at most ${MAX_EVIDENCE} paths.`);
    for (const path of evidence) {
      if (!(await files.stat(path)))
        throw new Error(`evidence names '${path}', which is not a file that you can read.`);
    }

    await context.passHooks(target, reason);
    // A grader talks to no one.
    const said = state.type !== "grader" && message?.trim() ? { message } : {};
    context.decide({ type: "advance", to, reason, ...(evidence.length > 0 && { evidence }), ...said });
    return `Moved to '${to}'.`;
  },
});

/** Without the arguments that the workflow gives no use to. It is the same in all of the agent's states. */
export function advanceAsOffered({ states }: Machine, state: State): ToolSpec {
  const { evidence, message, ...always } = advance.parameters.properties as Record<string, JsonSchema>;
  const shows = [...states.values()].some(({ type }) => type === "human");
  const speaks = state.type !== "grader";
  const words = [
    advance.description,
    shows && "evidence: file paths to show, only into a human state.",
    speaks && `message: said to the person${shows ? "; give one into a human state" : ""}.`,
  ];
  const properties = { ...always, ...(shows && { evidence }), ...(speaks && { message }) };
  return {
    name: advance.name,
    description: words.filter(Boolean).join(" "),
    parameters: { ...advance.parameters, properties },
  };
}
