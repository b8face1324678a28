import * as z from "zod/mini";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

export const reset = defineTool<SessionToolContext>()({
  name: "archmax_reset",
  description: "Go back to the entry state, after a wrong turn or for a new request. Variables and files stay.",
  input: z.object({ reason: z.string() }),
  run({ reason }, context) {
    const { machine, session } = context;
    const to = machine.triggers.get(session.trigger.id)?.entry;
    if (to === undefined) {
      throw new Error(
        `The workflow no longer has the trigger '${session.trigger.id}', so there is no entry to go back to.`,
      );
    }
    context.decide({ type: "reset", to, reason });
    return `Back at '${to}'.`;
  },
});
