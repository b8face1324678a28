import * as z from "zod/mini";
import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";

export const writeFile = defineTool<FileToolContext>()({
  name: "write_file",
  description: "Create or replace a file, and its folders.",
  input: z.object({ file_path: z.string(), content: z.string() }),
  async run({ file_path, content }, { files }) {
    await files.write(file_path, content);
    return `Wrote ${file_path}.`;
  },
});
