import * as z from "zod/mini";
import { historyJson } from "../../session/views.js";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

export const getHistory = defineTool<SessionToolContext>()({
  name: "archmax_get_history",
  description: "Read the session's whole transcript and trail, oldest first, as JSON { messages, trail }.",
  input: z.object({}),
  run: (_input, { session }) => historyJson(session),
});
