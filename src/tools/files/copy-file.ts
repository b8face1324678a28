import * as z from "zod/mini";
import { InvalidInputError } from "../../base/errors.js";
import { defineTool } from "../define-tool.js";
import type { Files, FileToolContext } from "../tool.js";

export const transferInput = z.object({
  source: z.string(),
  destination: z.string(),
  overwrite: z.optional(z.boolean()),
});

/** Copies a file, and returns its bytes. */
export async function copy(
  { source, destination, overwrite }: z.output<typeof transferInput>,
  files: Files,
): Promise<Uint8Array> {
  const bytes = await files.read(source);
  if (source === destination) throw sameFileError();
  if (!overwrite && (await files.stat(destination))) {
    throw new InvalidInputError(`'${destination}' already exists. Choose another name, or set overwrite.`);
  }
  await files.write(destination, bytes);
  return bytes;
}

export function sameFileError(): Error {
  return new InvalidInputError("The source and the destination are the same file.");
}

export const copyFile = defineTool<FileToolContext>()({
  name: "copy_file",
  description: "Copy a file.",
  input: transferInput,
  async run(input, { files }) {
    await copy(input, files);
    return `Copied ${input.source} to ${input.destination}.`;
  },
});
