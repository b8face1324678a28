import type { Runtime } from "../../sdk/runtime.js";
import type { Sessions } from "../../sdk/sessions.js";
import { UnknownSessionError } from "../../session/errors.js";
import type { StoredEvent } from "../../session/events.js";
import type { Attention, SessionStatus } from "../../store/port.js";
import type { Context } from "../context.js";
import { brief, lineOf } from "../event-lines.js";
import { printNextCommands, printPending, usageOf } from "../outcome.js";
import { printTable, type Span, type Style, stderr, stdout } from "../terminal.js";

interface Options {
  workflow?: string;
  status?: SessionStatus;
  search?: string;
  attention?: boolean;
  limit?: number;
}

const ROWS = 50;
const SPEECH_CHARS = 400;

const STYLES: Record<SessionStatus, Style> = {
  running: "cyan",
  awaiting_decision: "yellow",
  awaiting_input: "yellow",
  completed: "green",
  failed: "red",
  rejected: "red",
};

export async function run(context: Context<Options>, [sessionId]: [string | undefined]): Promise<undefined> {
  const runtime = await context.idleRuntime();
  await (sessionId === undefined ? list(context, runtime) : show(context, runtime.sessions, sessionId));
}

async function list(context: Context<Options>, { sessions, store }: Runtime): Promise<void> {
  const { workflow, status, search, attention, json, limit } = context.options;
  const filter = { workflow, statuses: status && [status], search, attention };
  if (json) return stdout.json(await sessions.list({ ...filter, limit }), 2);

  // The heads hold all that a row shows, so a plain list reads no log.
  const query = { ...filter, limit: limit ?? ROWS };
  const { next, ...page } = search || attention ? await sessions.page(query) : await store.list(query);
  const rows = "heads" in page ? page.heads : page.sessions;
  if (rows.length === 0) return stdout.line("No sessions.");
  printTable(
    ["SESSION", "WORKFLOW", "STATUS", "STATE", "UPDATED", "TITLE"],
    rows.map(({ sessionId, workflow, status, attention, state, updatedAt, title }) => [
      sessionId,
      workflow,
      attention ? ["red", describeAttention(status, attention)] : [STYLES[status], status],
      state,
      new Date(updatedAt).toISOString().replace(/\.\d+/, ""),
      brief(title, 60),
    ]),
  );
  if (next !== undefined) stderr.line(["dim", `These are the newest ${rows.length}. Raise --limit for more.`]);
}

function describeAttention(status: SessionStatus, { reason, by }: Attention): string {
  if (reason === status) return status;
  return `${status} (${reason.replace("-", " ")}${by === undefined ? "" : ` by ${brief(by, 40)}`})`;
}

async function show(context: Context, sessions: Sessions, sessionId: string): Promise<void> {
  const session = await sessions.get(sessionId);
  if (!session) throw new UnknownSessionError(sessionId);
  if (context.options.json) return stdout.json(session, 2);

  const { workflow, status, state, title, variables } = session;
  stdout.line(["bold", sessionId], title ? `  ${title}` : "");
  stdout.line([STYLES[status], status], ` in ${workflow}/${state}`, [
    "dim",
    ["", ...usageOf(session.usage)].join(" · "),
  ]);
  printPending(stdout, session);
  stdout.line();
  const steps = await sessions.timeline(sessionId);
  const width = String(steps.length).length;
  for (const { step, ts, events } of steps) {
    const label = `${String(step).padStart(width)}  ${new Date(ts).toISOString().slice(11, 19)}  `;
    const lines = events.map(timelineLine).filter((line) => line !== undefined);
    const quiet: Span[] = [["dim", events.some(({ type }) => type === "model-usage") ? "  the model answered" : "  ·"]];
    for (const [index, line] of (lines.length > 0 ? lines : [quiet]).entries()) {
      stdout.line(["dim", index === 0 ? label : " ".repeat(label.length)], ...line);
    }
  }
  stdout.line();
  const rows = Object.entries(variables).map(([name, { value, locked }]) => [
    name,
    locked ? "locked" : "",
    brief(JSON.stringify(value)),
  ]);
  printTable(["VARIABLE", "", "VALUE"], rows);
  printNextCommands(stdout, context.options.root, session);
}

function timelineLine(event: StoredEvent): Span[] | undefined {
  switch (event.type) {
    case "message":
      return [["blue", "  person: "], brief(event.text, SPEECH_CHARS)];
    case "agent-text":
    case "park-message":
      return [["blue", "  agent: "], brief(event.text, SPEECH_CHARS)];
    case "turn-end":
      return [["dim", `  ${event.kind}${event.reason ? `: ${brief(event.reason, SPEECH_CHARS)}` : ""}`]];
    default:
      return lineOf(event);
  }
}
