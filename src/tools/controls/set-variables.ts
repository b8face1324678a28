import * as z from "zod/mini";
import { quoted } from "../../base/text.js";
import { checkWrite } from "../../policy/variables.js";
import { listIssues, signatureIssues } from "../../session/signature-issues.js";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

export const setVariables = defineTool<SessionToolContext>()({
  name: "archmax_set_variables",
  description: "Set snake_case variables, all or none. lock: make them final.",
  input: z.object({ variables: z.looseObject({}), lock: z.optional(z.boolean()) }),
  async run({ variables: values, lock = false }, context) {
    const { machine, state, session } = context;
    const trigger = machine.triggers.get(session.trigger.id);
    const now = context.now();
    const write = checkWrite({ machine, state, trigger, variables: session.variables, now }, values, lock);
    if ("problem" in write) throw new Error(write.problem);

    const files = trigger?.returns.filter(({ name, type }) => type === "file" && Object.hasOwn(values, name)) ?? [];
    const issues = await signatureIssues(files, values, { now, files: () => context.runtimeFiles });
    if (issues.length > 0) {
      throw new Error(
        `Nothing was set. For the trigger '${trigger?.id}', ${listIssues(issues)}. Write the file first.`,
      );
    }
    context.stage({ type: "variables", set: write.set });
    return `Set ${quoted(Object.keys(write.set)) || "nothing"}.`;
  },
});
