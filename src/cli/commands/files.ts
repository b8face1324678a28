import { isUtf8 } from "node:buffer";
import { existsSync, writeFileSync } from "node:fs";
import { InvalidInputError } from "../../base/errors.js";
import { didYouMean } from "../../spec/suggest.js";
import type { Context } from "../context.js";
import { figure, printTable, stdout } from "../terminal.js";
import { UsageError } from "../usage.js";

export async function run(
  context: Context<{ output?: string }>,
  [sessionId, path]: [string, string | undefined],
): Promise<undefined> {
  const { output } = context.options;
  const { sessions } = await context.idleRuntime();
  if (path === undefined) {
    if (output !== undefined) throw new UsageError("--output needs the path of the file to save.");
    const files = await sessions.files(sessionId);
    const rows = files.map(({ path, size }) => [path, figure(size)]);
    context.result(files, () => (rows.length > 0 ? printTable(["PATH", "BYTES"], rows) : stdout.line("No files.")));
    return;
  }

  const content = await sessions.readFile(sessionId, path);
  if (!content) {
    const paths = (await sessions.files(sessionId)).map((file) => file.path);
    throw new InvalidInputError(
      `The session has no file '${path}'. ${didYouMean(path, paths, "Leave the path out to list them.")}`,
    );
  }
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const size = bytes.length;
  if (output !== undefined) {
    if (existsSync(output)) throw new InvalidInputError(`${output} already exists. Name another file, or remove it.`);
    writeFileSync(output, bytes, { flag: "wx" });
    context.result({ path, size, output }, () => stdout.line(`Saved ${path} as ${output}.`));
  } else if (context.options.json) stdout.json({ path, size, base64: bytes.toString("base64") }, 2);
  else if (!process.stdout.isTTY) stdout.bytes(bytes);
  else if (isUtf8(bytes)) stdout.line(bytes.toString().replace(/\n$/, ""));
  else throw new InvalidInputError(`'${path}' is not text. Save it with --output <file>.`);
}
