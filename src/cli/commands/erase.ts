import type { Context } from "../context.js";
import { counted, stdout } from "../terminal.js";

interface Options {
  variable: { variable: string; value: string };
  yes?: boolean;
}

/** Exits with 1 if it had to keep a session that may hold the text. */
export async function run(context: Context<Options>): Promise<number> {
  const { variable, yes } = context.options;
  const erasure = await (await context.idleRuntime()).sessions.erase({ ...variable, confirm: yes });
  const { erased, sessions, kept, remains } = erasure;
  context.result(erasure, () => {
    for (const sessionId of sessions) stdout.line(sessionId);
    for (const { sessionId, reason } of kept)
      stdout.line(["yellow", `${erased ? "Kept" : "Would keep"} ${sessionId}. `], reason);
    const count = counted(sessions.length, "session");
    stdout.line(
      erased ? `Erased ${count}.` : `Would erase ${count}.${sessions.length > 0 ? " Add --yes to do so." : ""}`,
    );
    if (remains) stdout.line(["yellow", remains]);
  });
  return erased && kept.length > 0 ? 1 : 0;
}
