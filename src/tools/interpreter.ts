import * as z from "zod/mini";
import { defineTool } from "./define-tool.js";
import type { SessionToolContext } from "./session-context.js";

export const evaluate = defineTool<SessionToolContext>()({
  name: "archmax_eval",
  description:
    "Run JavaScript in a lasting REPL with no network or imports. Answers with console lines and the last expression. `await tools.<name>(args)` calls your non-control tools and gives text; variables are in args.variables.",
  input: z.object({ code: z.string() }),
  run: ({ code }, context) => context.evaluate("eval.js", code),
});

export const runFile = defineTool<SessionToolContext>()({
  name: "archmax_run",
  description: "Run a skill's script in that REPL, with args as its global args.",
  input: z.object({ file_path: z.string(), args: z.optional(z.looseObject({})) }),
  run: async ({ file_path, args }, context) =>
    context.evaluate(file_path, await context.files.readText(file_path), args),
});
