import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sharedSandbox } from "../sandbox/shared.js";

/** Starts a sandbox worker beside the loading of the runtime, if the workspace has scripts. */
export function warmUp(rootDir: string): void {
  const workflows = join(rootDir, "workflows");
  const hasScripts = (slug: string): boolean =>
    ["scripts", "hooks"].some((name) => existsSync(join(workflows, slug, name)));
  if (existsSync(`${workflows}/`) && readdirSync(workflows).some(hasScripts)) sharedSandbox().warm();
}
