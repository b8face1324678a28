import * as z from "zod/mini";
import { InvalidInputError, LimitExceededError } from "../../base/errors.js";
import { limits } from "../../base/limits.js";
import { head } from "../../base/text.js";
import { defineTool } from "../define-tool.js";
import type { FileToolContext } from "../tool.js";
import { mediaTypeOf, nameProblem, PDF, sizeProblem } from "./media.js";
import { pdfText } from "./pdf-text.js";
import { binaryNotice, decodeText, looksBinary, withoutBom } from "./text-file.js";

const PAGE_LINES = 2000;
const PAGE_CHARACTERS = 50_000;
/** Without a byte order mark, UTF-16 is often valid UTF-8 as well, in which every other character is NUL. */
const STARTS_AS_UTF16 = /^\0?([^\0]\0){4}/;

export const readFile = defineTool<FileToolContext>()({
  name: "read_file",
  description: "Read an image, a PDF, or text a page at a time. offset (from 0) and limit count lines.",
  input: z.object({
    file_path: z.string(),
    offset: z.optional(z.int().check(z.minimum(0))),
    limit: z.optional(z.int().check(z.minimum(1))),
  }),
  async run({ file_path, offset, limit }, { files, reader, show }) {
    const bytes = await files.read(file_path);
    const mediaType = reader === "model" ? mediaTypeOf(bytes) : undefined;
    if (mediaType) {
      const problem = sizeProblem(file_path, bytes.byteLength);
      if (problem) throw new LimitExceededError(problem);
      if (mediaType === PDF && offset)
        return page(await pdfText(bytes, limits.messageChars), offset, limit ?? PAGE_LINES);
      show(file_path, bytes, mediaType);
      return `[${mediaType}, ${bytes.byteLength} bytes: ${file_path}]`;
    }
    const misnamed = reader === "model" ? nameProblem(file_path) : undefined;
    const decoded = decodeText(bytes);
    if (reader === "script" && (decoded === undefined || STARTS_AS_UTF16.test(decoded))) {
      const remedy = 'If it is text, save it as UTF-8, which Excel calls "CSV UTF-8".';
      throw new InvalidInputError(`${binaryNotice(file_path, bytes.byteLength)} ${remedy}`);
    }
    if (decoded === undefined || (reader === "model" && looksBinary(decoded))) {
      return misnamed ?? binaryNotice(file_path, bytes.byteLength);
    }
    const text = withoutBom(decoded);
    const start = offset ?? 0;
    if (reader === "model") {
      const content = text === "" ? "The file is empty." : page(text, start, limit ?? PAGE_LINES);
      return misnamed && start === 0 ? `[${misnamed}]\n${content}` : content;
    }
    if (offset === undefined && limit === undefined) return text;
    return text
      .split("\n", limit && Math.min(start + limit, text.length + 1))
      .slice(start)
      .join("\n");
  },
});

/** As much of a PDF's text as `read_file` gives at once. */
export async function firstPdfPage(bytes: Uint8Array): Promise<string> {
  const text = await pdfText(bytes, PAGE_CHARACTERS);
  return page(text, 0, PAGE_LINES).replace(
    /\d+ more of \d+ lines remain; (?=continue with offset \d+\.\]$)/,
    "More remains. In read_file, ",
  );
}

/** A line that is longer than a page counts as several, so that `offset` reaches every part of any file. */
function page(text: string, offset: number, limit: number): string {
  let lines = 0;
  let shown = 0;
  let from = 0;
  let to = 0;
  let lineEnd = 0;
  for (let position = 0; position < text.length; lines++) {
    if (lineEnd <= position) lineEnd = text.indexOf("\n", position) + 1 || text.length;
    const fits = lineEnd - position <= PAGE_CHARACTERS;
    const end = fits ? lineEnd : position + head(text.slice(position, lineEnd), PAGE_CHARACTERS).length;
    if (lines === offset) from = position;
    if (lines === offset + shown && shown < limit && end - from <= PAGE_CHARACTERS) {
      shown++;
      to = end;
    }
    position = end;
  }
  if (shown === 0) throw new InvalidInputError(`offset ${offset} is past the end: the file has ${lines} lines.`);
  const content = text.slice(from, to);
  if (to === text.length) return content;
  const next = offset + shown;
  const remainder = content.endsWith("\n") ? "[" : "\n[This line goes on, and its pieces count as lines. ";
  return `${content}${remainder}${lines - next} more of ${lines} lines remain; continue with offset ${next}.]`;
}
