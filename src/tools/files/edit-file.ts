import * as z from "zod/mini";
import { InvalidInputError, LimitExceededError } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";
import { binaryNotice, decodeText } from "./text-file.js";

export const editFile = defineTool<FileToolContext>()({
  name: "edit_file",
  description: "Replace exact text in a file. It must occur once, unless replace_all.",
  input: z.object({
    file_path: z.string(),
    old_string: z.string().check(z.minLength(1)),
    new_string: z.string(),
    replace_all: z.optional(z.boolean()),
  }),
  async run({ file_path, old_string, new_string, replace_all }, { files }) {
    const bytes = await files.read(file_path);
    const text = decodeText(bytes);
    if (text === undefined) throw new InvalidInputError(binaryNotice(file_path, bytes.byteLength));

    // Models write LF, whatever the file has.
    const usesCrlf = text.includes("\r\n") && (!/(?<!\r)\n/.test(text) || !text.includes(old_string));
    const spell = (part: string): string => (usesCrlf ? part.replace(/\r?\n/g, "\r\n") : part);
    const [target, replacement] = [spell(old_string), spell(new_string)];
    const pieces = text.split(target);
    const count = pieces.length - 1;
    if (count === 0) {
      throw new InvalidInputError(`old_string is not in '${file_path}'. Read the file and copy the text exactly.`);
    }
    if (!replace_all && text.indexOf(target) !== text.lastIndexOf(target)) {
      throw new InvalidInputError(
        `old_string occurs ${Math.max(count, 2)} times in '${file_path}'. Add surrounding text to make it unique, or set replace_all.`,
      );
    }
    if (count * replacement.length > limits.sessionFileBytes) {
      throw new LimitExceededError(`The edit would take '${file_path}' past ${limits.sessionFileBytes} bytes.`);
    }
    await files.write(file_path, pieces.join(replacement));
    return `Replaced ${count === 1 ? "1 occurrence" : `${count} occurrences`} in ${file_path}.`;
  },
});
