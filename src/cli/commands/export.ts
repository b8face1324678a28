import type { Context } from "../context.js";
import { stdout } from "../terminal.js";

export async function run(context: Context, [sessionId]: [string]): Promise<undefined> {
  stdout.json(await (await context.idleRuntime()).sessions.export(sessionId), 2);
}
