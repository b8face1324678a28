import { createSandbox } from "./pool.js";
import type { Sandbox } from "./port.js";

let sandbox: Sandbox | undefined;

/** One pool for the process. Idle, it holds nothing open. */
export function sharedSandbox(): Sandbox {
  sandbox ??= createSandbox();
  return sandbox;
}
