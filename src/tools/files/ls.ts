import * as z from "zod/mini";
import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";

export const ls = defineTool<FileToolContext>()({
  name: "ls",
  description: "List a folder (default: the workspace root).",
  input: z.object({ path: z.optional(z.string()) }),
  run: async ({ path }, { files, reader }) =>
    (await files.list(path)).join("\n") || (reader === "model" ? "The folder is empty." : ""),
});
