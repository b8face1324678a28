import { serveMcpOnStdio } from "../../server/mcp/stdio.js";
import type { Context } from "../context.js";
import { stderr } from "../terminal.js";

export async function run(context: Context): Promise<undefined> {
  const signalled = new Promise<void>((resolve) => {
    context.onTerminate = resolve;
    context.signal.addEventListener("abort", () => resolve());
  });
  await serveMcpOnStdio(await context.runtime(), (message) => stderr.line(message), signalled);
}
