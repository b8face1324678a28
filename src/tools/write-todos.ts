import * as z from "zod/mini";
import { defineTool } from "./define-tool.js";

/** The list lives in the transcript, which is where the model reads it back from. */
export const writeTodos = defineTool<unknown>()({
  name: "write_todos",
  description: "Replace your to-do list. For work of many steps only.",
  input: z.object({
    todos: z.array(z.object({ content: z.string(), status: z.enum(["pending", "in_progress", "completed"]) })),
  }),
  run({ todos }) {
    const done = todos.filter(({ status }) => status === "completed").length;
    return `Noted: ${done} of ${todos.length} completed.`;
  },
});
