import type { Context } from "../context.js";
import { stdout } from "../terminal.js";

export async function run(context: Context, [sessionId]: [string]): Promise<undefined> {
  for await (const piece of (await context.idleRuntime()).sessions.exportJson(sessionId)) {
    stdout.write(piece);
    await stdout.flushed();
  }
  stdout.line();
}
