// Declaring a command, and what happens around each: loading it, reporting what it throws, and closing up.
import type { Command } from "commander";
import { ArchmaxError, messageOf } from "../base/errors.js";
import { type CommandRunner, Context } from "./context.js";
import { stderr, stdout } from "./terminal.js";
import { UsageError } from "./usage.js";
import { finishWarmUp } from "./warm-up.js";

/** Adds a command whose code is loaded only when it runs. Chain its own options onto what is returned. */
export function define<Options, Args extends unknown[]>(
  parent: Command,
  usage: string,
  description: string,
  load: () => Promise<{ run: CommandRunner<Options, Args> }>,
): Command {
  const command = parent
    .command(usage)
    .description(description)
    .optionsGroup("Common options:")
    .option("--root <dir>", "the workspace folder", ".")
    .option("--json", "print one JSON document")
    .option("--verbose", "print each event to stderr as a line of JSON")
    .optionsGroup("Options:");
  return command.action(async () => {
    const context = new Context<Options>(command.opts<Context<Options>["options"]>());
    try {
      const { run } = await load();
      finishWarmUp();
      process.exitCode = (await run(context, command.processedArgs as Args)) ?? 0;
    } catch (error) {
      await printError(context, error);
      if (context.options.json) printErrorDocument(error);
      process.exitCode = error instanceof UsageError ? 2 : 1;
    }
    await context.close();
  });
}

/** A user's mistake gets its message alone. Anything else is our fault, and gets its stack. */
export async function printError(context: Context, error: unknown): Promise<void> {
  if (error instanceof Error && "diagnostics" in error && Array.isArray(error.diagnostics)) {
    const { printDiagnostics } = await import("./diagnostics.js");
    printDiagnostics(stderr, context.options.root, error.diagnostics);
    stderr.line(["red", "error: "], `${error.message.split(":\n")[0]}. Correct the errors above.`);
    return;
  }
  const isExpected = error instanceof ArchmaxError || (error instanceof Error && "syscall" in error);
  const frames = isExpected || !(error instanceof Error) ? [] : (error.stack?.match(/^ {4}at .*/gm) ?? []);
  stderr.line(["red", "error: "], [messageOf(error), ...frames].join("\n"));
}

export function printErrorDocument(error: unknown): void {
  stdout.json({ error: { name: error instanceof Error ? error.name : "Error", message: messageOf(error) } }, 2);
}
