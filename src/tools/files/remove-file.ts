import * as z from "zod/mini";
import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";

export const removeFile = defineTool<FileToolContext>()({
  name: "remove_file",
  description: "Delete a file.",
  input: z.object({ file_path: z.string() }),
  async run({ file_path }, { files }) {
    await files.remove(file_path);
    return `Removed ${file_path}.`;
  },
});
