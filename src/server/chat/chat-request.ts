// What `useChat` posts. It sends its whole history, of which only the newest message or approval is read.
import { createHash, randomUUID } from "node:crypto";
import { z } from "zod";
import { sameJson } from "../../policy/variables.js";
import type { Decision, InputFile } from "../../sdk/inputs.js";
import type { Pending } from "../../session/park.js";
import { PublicError } from "../http-error.js";
import { checked } from "../read-request.js";
import { approvalIdOf, inputOf, STORED_ID } from "./conversation.js";

export const chatBody = z.strictObject({
  id: z.string().describe("The chat's id, which is its session's."),
  messages: z.array(z.unknown()).optional().describe("The AI SDK's UIMessages."),
  message: z.unknown().optional().describe("In place of messages: the newest alone."),
  messageId: z.string().optional().describe("The message that holds the approval, if it is not the newest."),
  trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
  variables: z.record(z.string(), z.unknown()).optional().describe("For a caller. A user's are in their token."),
});

const DATA_URL = /^data:[^,]{0,200};base64,/;

const filePart = z.object({
  type: z.literal("file"),
  filename: z.string().optional(),
  // A link is never fetched: the server would be asking for it on a stranger's behalf.
  url: z
    .string()
    .refine(
      (url) => DATA_URL.test(url) && z.base64().safeParse(url.replace(DATA_URL, "")).success,
      "a file's url must be a data: URL in base64, as useChat makes from a file input",
    ),
});

const userMessage = z.object({
  id: z.string().optional(),
  role: z.literal("user", "the newest message must be the user's, or hold their answer to an approval"),
  parts: z.array(
    z.discriminatedUnion(
      "type",
      [z.object({ type: z.literal("text"), text: z.string() }), filePart],
      "a user's message has only text and file parts",
    ),
  ),
});

const answeredPart = z.object({
  state: z.literal("approval-responded"),
  input: z.unknown().optional(),
  approval: z.object({ id: z.string(), approved: z.boolean(), reason: z.string().nullish() }),
});

const assistantMessage = z.object({ role: z.literal("assistant"), parts: z.array(z.unknown()) });

export type Answered = z.output<typeof answeredPart>;

/** `key` is the same when a client sends the same thing again. */
export type ChatInput = { key: string } & ({ message: string; attachments: InputFile[] } | { answered: Answered });

export function chatInputOf({ messages = [], message, messageId }: z.output<typeof chatBody>): ChatInput {
  const named = messageId === undefined ? undefined : messages.findLast((each) => Object(each).id === messageId);
  const newest = message ?? named ?? messages.at(-1);
  if (newest === undefined) throw new PublicError("invalid-input", "The request has no message.");

  const answers = assistantMessage
    .safeParse(newest)
    .data?.parts.flatMap((part) => answeredPart.safeParse(part).data ?? []);
  const answered = answers?.at(-1);
  if (answered) return { key: keyOf(answered.approval), answered };

  const { id = randomUUID(), parts } = checked(userMessage, newest, "message");
  if (id.startsWith(STORED_ID)) {
    throw new PublicError(
      "conflict",
      "A message that has been answered cannot be edited or run again. Send a new one.",
    );
  }
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const attachments = parts.flatMap((part) => (part.type === "file" ? attachmentOf(part) : []));
  if (text.trim() === "" && attachments.length === 0) throw new PublicError("invalid-input", "The message is empty.");
  return { key: keyOf([id, parts]), message: text, attachments };
}

/** An approval decides only the question that it names, as that was put. */
export function decisionOf({ approval, input }: Answered, pending: Pending | undefined): Decision & { to: string } {
  if (pending?.channel !== "decision" || !pending.transitions || approval.id !== approvalIdOf(pending)) {
    throw new PublicError("conflict", "That approval answers nothing that you are being asked. Load the chat again.");
  }
  if (input !== undefined && !sameJson(input, JSON.parse(JSON.stringify(inputOf(pending))))) {
    throw new PublicError(
      "conflict",
      "That approval is for something other than what you were asked. Load the chat again.",
    );
  }
  const type = approval.approved ? "approve" : "reject";
  const [choice, ...others] = pending.transitions.filter((each) => (pending.call ? each.to : each.type) === type);
  if (!choice || others.length > 0) {
    const problem = `This decision has no single '${type}' choice. Send your choice to POST /v1/sessions/:id/decision.`;
    throw new PublicError("invalid-input", problem);
  }
  return { to: choice.to, seq: pending.seq, comment: approval.reason ?? undefined };
}

function attachmentOf({ filename, url }: z.output<typeof filePart>): InputFile {
  return { name: filename || "attachment", content: Buffer.from(url.replace(DATA_URL, ""), "base64") };
}

function keyOf(sent: unknown): string {
  return createHash("sha256").update(JSON.stringify(sent)).digest("base64url");
}
