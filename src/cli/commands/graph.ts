import { writeFileSync } from "node:fs";
import { graphOf } from "../../graph/graph.js";
import { toMermaid } from "../../graph/mermaid.js";
import { pathTaken } from "../../graph/path-taken.js";
import { SessionConflictError, UnknownSessionError } from "../../session/errors.js";
import type { Context } from "../context.js";
import { stdout } from "../terminal.js";
import { UsageError } from "../usage.js";

interface Options {
  format?: "mermaid" | "svg";
  session?: string;
  output?: string;
}

export async function run(context: Context<Options>, [named]: [string | undefined]): Promise<undefined> {
  const { session: sessionId, output, format = /\.svg$/i.test(output ?? "") ? "svg" : "mermaid" } = context.options;
  if (/\.(png|jpe?g|gif|webp|pdf)$/i.test(output ?? "")) {
    throw new UsageError(
      `A graph is drawn as SVG or Mermaid, so '${output}' would not open. Name a .svg or .mmd file.`,
    );
  }
  const runtime = await context.idleRuntime();
  const session = sessionId === undefined ? undefined : await runtime.sessions.get(sessionId);
  if (sessionId !== undefined && !session) throw new UnknownSessionError(sessionId);
  if (session && named !== undefined && named !== session.workflow) {
    throw new SessionConflictError(
      `Session '${sessionId}' belongs to the workflow '${session.workflow}', not '${named}'. Leave the workflow out.`,
    );
  }

  const graph = graphOf((await runtime.workflow(session?.workflow ?? named)).machine);
  const taken = session && pathTaken(graph, session.trail);
  const text = format === "svg" ? (await import("../../graph/svg.js")).toSvg(graph, taken) : toMermaid(graph, taken);
  if (output !== undefined) writeFileSync(output, text);
  context.result({ ...graph, taken, [format]: text }, () => stdout.write(output === undefined ? text : ""));
}
