import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sharedScheduler } from "../sandbox/scheduler.js";

const RUNS_SCRIPTS = ["run", "decide", "reply", "deliver", "resume", "test"];

/** Starts a sandbox worker beside the loading of the rest, if the command is likely to run a script. A guess is enough. */
export function warmUp([command = "", ...args]: string[]): void {
  if (!RUNS_SCRIPTS.includes(command)) return;
  const workflows = join(args.find((_, index) => args[index - 1] === "--root") ?? ".", "workflows");
  const hasScripts = (slug: string): boolean =>
    ["scripts", "hooks"].some((name) => existsSync(join(workflows, slug, name)));
  if (!existsSync(`${workflows}/`) || !readdirSync(workflows).some(hasScripts)) return;
  sharedScheduler.warm();
  // Optimising the engine takes a core for longer than most commands last, so it waits for a script that runs long.
  process.getBuiltinModule("node:v8").setFlagsFromString("--wasm-tiering-budget=100000000");
}
