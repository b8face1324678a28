import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { ArchmaxError } from "../../base/errors.js";
import { uptimeMs } from "../../base/uptime.js";
import type { SendInput, TurnInput } from "../../sdk/inputs.js";
import type { Sessions } from "../../sdk/sessions.js";
import { isForUser, promptFor } from "../../session/confirmation.js";
import type { Pending, PendingDecision } from "../../session/park.js";
import type { Outcome } from "../../session/views.js";
import type { Context } from "../context.js";
import { brief } from "../event-lines.js";
import { type FileOptions, readInputFile, readInputFiles } from "../input-files.js";
import { printPending } from "../outcome.js";
import { printError } from "../program.js";
import { stderr } from "../terminal.js";
import { printFooter, printReply, watching } from "../turn.js";

interface Options extends FileOptions {
  trigger?: string;
  variables?: Record<string, unknown>;
  session?: string;
  by?: string;
}

type Seeds = Pick<TurnInput, "variables" | "files">;

const SHOWN_EVIDENCE_BYTES = 16_000;

/** Resolves with nothing once the person has left. */
type Ask = (prompt: string) => Promise<string | undefined>;

export async function run(context: Context<Options>, [slug]: [string | undefined]): Promise<undefined> {
  const { trigger: id, variables, session: sessionId = randomUUID(), by, json } = context.options;
  const { files, attachments = [] } = readInputFiles(context.options);
  let seeds: Seeds = { variables, files };
  const runtime = await context.runtime();
  const workflow = await runtime.workflow(slug);
  const trigger = { id: workflow.resolveTrigger({ id }).id };
  let turn: AbortController | undefined;
  let last: Outcome | undefined;

  const readline = createInterface({ input: process.stdin, output: process.stderr });
  const interrupt = (): void => (turn ? turn.abort() : readline.close());
  readline.on("SIGINT", interrupt);
  process.on("SIGINT", interrupt);
  const lines = readline[Symbol.asyncIterator]();
  let isOpen = true;
  readline.on("close", () => (isOpen = false));
  const ask: Ask = async (prompt) => {
    readline.setPrompt(stderr.render(["bold", prompt]));
    if (isOpen) readline.prompt();
    return (await lines.next()).value?.trim();
  };

  stderr.line(["bold", workflow.machine.title ?? workflow.slug], ["dim", `  session ${sessionId}`]);
  stderr.line(["dim", "/attach <path> adds a file. Ctrl-C cancels a turn. Ctrl-D leaves, and the session keeps."]);
  const stored = await runtime.sessions.get(sessionId);
  if (isForUser(stored?.pending)) stderr.line(promptFor(stored.pending, workflow.machine.settings.confirm));
  else if (stored) printPending(stderr, stored);
  let pending: Pending | undefined = stored?.pending;

  for (;;) {
    if (pending?.channel === "decision") await showEvidence(runtime.sessions, sessionId, pending);
    const input = await nextInput(ask, pending, by);
    if (!input) break;
    if ("message" in input && !input.message) continue;
    const started = uptimeMs();
    turn = new AbortController();
    const { signal } = turn;
    try {
      const [, path] = ("message" in input && /^\/attach\s+(.+)$/.exec(input.message ?? "")) || [];
      if (path !== undefined) {
        attachments.push(readInputFile(path, "/attach"));
        stderr.line(["dim", "It will go with your next message."]);
        turn = undefined;
        continue;
      }
      const sent =
        "decision" in input
          ? input
          : { ...input, ...(!pending && { trigger, ...seeds }), attachments: attachments.splice(0) };
      const { result, replied } = await watching(context, () => workflow.send(sessionId, sent, { signal }));
      last = result;
      if (result.disposition === "turn" && !result.issues) seeds = afterHandingIn(seeds, result);
      if (!json) printReply(result, replied);
      printFooter(result, uptimeMs() - started);
    } catch (error) {
      if (!(error instanceof ArchmaxError)) throw error;
      await printError(context, error);
    }
    turn = undefined;
    pending = (await runtime.sessions.get(sessionId))?.pending;
  }
  readline.close();
  stderr.line();
  context.result(last ?? null, () => {});
}

/** A file is handed in once. A second copy would have another path, and so count as a changed fact. */
function afterHandingIn({ variables, files = {} }: Seeds, outcome: Outcome): Seeds {
  const paths = Object.keys(files).map((name) => [name, outcome.variables[name]?.value]);
  return { variables: { ...variables, ...Object.fromEntries(paths) } };
}

async function nextInput(
  ask: Ask,
  pending: Pending | undefined,
  by: string | undefined,
): Promise<SendInput | undefined> {
  stderr.line();
  // The user answers their own confirmation in words, as they would anywhere else.
  const asksStaff = pending?.channel === "decision" && pending.decider !== "user";
  if (asksStaff) offerChoices(pending);
  const message = await ask("you › ");
  if (message === undefined) return undefined;
  if (!asksStaff) return { message };
  const chosen = pending.transitions.find(({ to }, index) => message === String(index + 1) || message === to);
  if (!chosen) return { message };

  const { approvers, seq } = pending;
  const given = by !== undefined && pending.approvals?.by.includes(by) ? undefined : by;
  const decider = given ?? (approvers.length > 0 ? await ask(`who decides (${approvers.join(", ")}) › `) : "");
  const comment = decider === undefined ? undefined : await ask("comment, or Enter for none › ");
  if (comment === undefined) return undefined;
  return { decision: { to: chosen.to, by: decider || undefined, comment: comment || undefined, seq } };
}

/** A person who decides in place has to see what about. A long or binary file is never shown in part. */
async function showEvidence(sessions: Sessions, sessionId: string, { evidence }: PendingDecision): Promise<void> {
  for (const path of evidence) {
    const bytes = await sessions.readFile(sessionId, path);
    stderr.line(["dim", `\n  ${path}`]);
    if (bytes && bytes.length <= SHOWN_EVIDENCE_BYTES && isUtf8(bytes)) {
      for (const line of new TextDecoder().decode(bytes).trimEnd().split(/\r?\n/)) stderr.line(["dim", "  │ "], line);
    } else {
      stderr.line(["dim", bytes ? "  It is long or not text. Read it with 'archmax files'." : "  It does not exist."]);
    }
  }
}

function offerChoices({ transitions }: PendingDecision): void {
  for (const [index, { to, description }] of transitions.entries()) {
    stderr.line(["cyan", `  ${index + 1}. ${to}`], ["dim", description ? `  ${brief(description)}` : ""]);
  }
  stderr.line(["dim", "Type a number to decide, or anything else as a message."]);
}
