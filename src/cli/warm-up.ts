// Gets a sandbox worker ready beside the loading of the rest, if the command is likely to run a script.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sharedScheduler } from "../sandbox/scheduler.js";

const RUNS_TURNS = ["run", "decide", "reply", "deliver", "resume", "test"];

let runsTurns = false;
let loadEngine: (() => void) | undefined;

/** A guess is enough. */
export function startWarmUp([command = "", ...args]: string[]): void {
  runsTurns = RUNS_TURNS.includes(command);
  if (!runsTurns) return;
  const workflows = join(args.find((_, index) => args[index - 1] === "--root") ?? ".", "workflows");
  const hasScripts = (slug: string): boolean =>
    ["scripts", "hooks"].some((name) => existsSync(join(workflows, slug, name)));
  if (existsSync(`${workflows}/`) && readdirSync(workflows).some(hasScripts)) loadEngine = sharedScheduler.warm();
}

/** Comes after the command has loaded, since a changed flag makes V8 refuse all cached code, Node's own included. */
export function finishWarmUp(): void {
  if (!runsTurns) return;
  // Optimising the engine or the HTTP parser takes a core for longer than most commands last, so it waits for a long run.
  process.getBuiltinModule("node:v8").setFlagsFromString("--wasm-tiering-budget=100000000");
  loadEngine?.();
}
