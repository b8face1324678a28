// What an MCP client is told of a session. Variables stay out, apart from the declared returns and the facts of a decision.
import { isUtf8 } from "node:buffer";
import type { CallToolResult, ContentBlock, Tool } from "@modelcontextprotocol/server";
import type { Identity } from "../../sdk/server-options.js";
import type { SessionDetail } from "../../sdk/sessions.js";
import type { Outcome } from "../../session/views.js";
import type { SignatureEntry } from "../../spec/machine.js";
import { signatureJsonSchema } from "../../spec/signature.js";
import type { SessionStatus } from "../../store/port.js";
import type { Accepted } from "../intake.js";
import type { Services } from "../route.js";
import { locationOf } from "../routes/inputs.js";
import { STATUSES } from "../routes/session-schemas.js";
import { mayReadFile, shown } from "../visibility.js";

/** Of all the files in one result. Clients on stdio commonly refuse a message over 10 MB. */
const EMBEDDED_BYTES = 1_000_000;

interface Client {
  services: Pick<Services, "runtime" | "catalog">;
  identity: Identity;
}

type Reported = Pick<
  Outcome,
  "sessionId" | "workflow" | "state" | "reply" | "exit" | "rejected" | "pending" | "returns" | "trail"
>;

/** `returns` gets its types and not its rules, which a client's validator might read more strictly than the runtime. */
export function resultSchema(returns: SignatureEntry[]): Tool["outputSchema"] {
  const typed = returns.map(
    ({ name, type, description }) => ({ name, description, type: type === "file" ? "string" : type }) as const,
  );
  const text = (description: string): { type: "string"; description: string } => ({ type: "string", description });
  return {
    type: "object",
    properties: {
      sessionId: { type: "string" },
      status: { type: "string", enum: [...STATUSES] },
      state: { type: "string" },
      reply: text("What the workflow's agent said."),
      returns: { ...signatureJsonSchema(typed), description: "Given once the session has completed." },
      code: text("The exit code of a session that failed."),
      reason: text("Why it failed, or was rejected."),
      pending: {
        type: "object",
        description:
          "What a person is asked to decide: state, seq, instructions, facts, evidence. For a call, also call, summary and decider.",
      },
      next: text("How to continue a session that has not finished."),
    },
    required: ["sessionId", "status", "state", "reply"],
  };
}

/** A firing may land in a session that another trigger opened, whose returns are not what `trigger`'s tool promises. */
export async function outcomeResult(
  client: Client,
  answer: Outcome | Accepted,
  trigger?: string,
): Promise<CallToolResult> {
  // Only a request for `async` is answered before its turn.
  const outcome = answer as Outcome;
  const { kind, parkedChannel = "input" } = outcome;
  const returns = trigger === undefined || trigger === triggerOf(outcome) ? outcome.returns : undefined;
  const result = await resultOf(
    client,
    { ...outcome, returns },
    kind === "parked" ? `awaiting_${parkedChannel}` : kind,
  );
  return { ...result, isError: kind === "failed" || kind === "rejected" };
}

export function sessionResult(client: Client, session: SessionDetail): Promise<CallToolResult> {
  const reply = session.messages.findLast(({ role, text }) => role === "assistant" && text !== "")?.text ?? "";
  return resultOf(client, { ...session, reply }, session.status);
}

async function resultOf(client: Client, whole: Reported, status: SessionStatus): Promise<CallToolResult> {
  const session = shown("session", whole, { role: client.identity.role, catalog: client.services.catalog }) as Reported;
  const { sessionId, state, reply, returns, exit, rejected } = session;
  const failure = exit?.success === false ? { code: exit.code, reason: exit.reason } : { reason: rejected };
  const text = JSON.stringify({
    sessionId,
    status,
    state,
    reply,
    returns,
    ...failure,
    pending: questionOf(session),
    next: nextOf(session, status),
  });
  return {
    structuredContent: JSON.parse(text),
    content: [{ type: "text", text }, ...(await returnedFiles(client, session))],
  };
}

function questionOf({ pending }: Reported): object | undefined {
  if (pending?.channel !== "decision") return undefined;
  const { state, seq, instructions, facts, evidence, call, summary, decider } = pending;
  return { state, seq, instructions, facts, evidence, call, summary, decider };
}

function nextOf({ pending }: Reported, status: SessionStatus): string | undefined {
  if (status === "running") return "It is still running. Ask again with archmax_get_session.";
  if (pending?.channel === "decision" && pending.decider === "user") {
    return "The person must confirm this call. Show them the reply, and pass on their answer, word for word, with archmax_send_message. Never answer for them.";
  }
  if (pending?.channel === "decision") {
    return `A person must decide '${pending.call?.tool ?? pending.state}', in the console or with 'archmax decide'. No tool here can. Call archmax_get_session later to see the result; archmax_send_message asks a question meanwhile.`;
  }
  if (!pending) return undefined;
  const timer = pending.resumeAt === undefined ? "" : ` A running 'archmax serve' wakes it at ${pending.resumeAt}.`;
  return `It is waiting for input (${pending.reason}). Continue it with archmax_send_message or archmax_deliver, giving this sessionId.${timer}`;
}

function triggerOf({ trail }: Pick<Reported, "trail">): string | undefined {
  return trail.findLast(({ kind }) => kind === "trigger")?.reason;
}

/** The session's own files that it returns, as far as they fit. */
async function returnedFiles({ services: { runtime }, identity }: Client, session: Reported): Promise<ContentBlock[]> {
  const { sessionId, workflow, returns } = session;
  if (!returns) return [];
  const declared = (await runtime.workflow(workflow)).machine.triggers.get(triggerOf(session) ?? "")?.returns ?? [];
  const paths = declared.flatMap(({ name, type }) => (type === "file" ? String(returns[name]).replace(/^\//, "") : []));
  const blocks: ContentBlock[] = [];
  let room = EMBEDDED_BYTES;
  for (const { path, size } of paths.length > 0 ? await runtime.sessions.files(sessionId) : []) {
    if (!paths.includes(path) || !mayReadFile(identity.role, path, { inSession: true })) continue;
    const location = `${locationOf(sessionId)}/files/${encodeURIComponent(path)}`;
    const read = size <= room && (await runtime.sessions.readFile(sessionId, path));
    if (!read) {
      blocks.push({ type: "text", text: `${path} is too large to include. 'archmax serve' has it at ${location}.` });
      continue;
    }
    room -= size;
    const bytes = Buffer.from(read);
    const content = isUtf8(bytes) ? { text: bytes.toString() } : { blob: bytes.toString("base64") };
    blocks.push({ type: "resource", resource: { uri: `archmax:${location}`, ...content } });
  }
  return blocks;
}
