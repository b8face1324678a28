import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";
import { copy, sameFileError, transferInput } from "./copy-file.js";

export const moveFile = defineTool<FileToolContext>()({
  name: "move_file",
  description: "Move or rename a file.",
  input: transferInput,
  async run(input, { files }) {
    const { source, destination } = input;
    const bytes = await copy(input, files);
    await files.remove(source);
    // Through a link, or on a disk that ignores letter case, two paths can name one file.
    if (!(await files.stat(destination))) {
      await files.write(source, bytes);
      throw sameFileError();
    }
    return `Moved ${source} to ${destination}.`;
  },
});
