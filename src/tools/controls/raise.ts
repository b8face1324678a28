import * as z from "zod/mini";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

export const raise = defineTool<SessionToolContext>()({
  name: "archmax_raise",
  description: "End the session as failed when the task cannot be done. code: a short slug. Make it the only call.",
  input: z.object({ code: z.string(), reason: z.string() }),
  run({ code, reason }, context) {
    if (code.trim() === "") throw new Error("code is empty. Give a short slug, such as 'order-not-found'.");
    context.decide({ type: "raise", code, reason });
    return `The session ends as failed ('${code}').`;
  },
});
