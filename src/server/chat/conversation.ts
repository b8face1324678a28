// A session as the AI SDK's chat messages: the history, and the chunks that bring a client up to date with each event.
import type { TextUIPart, ToolUIPart, UIMessage, UIMessageChunk } from "ai";
import type { SessionEvent } from "../../sdk/session-events.js";
import { baseName } from "../../session/attachments.js";
import type { Pending, PendingDecision } from "../../session/park.js";
import type { SessionStatus } from "../../store/port.js";
import { locationOf } from "../routes/inputs.js";
import { type Audience, shown } from "../visibility.js";

/** An answer's `status` is the session's when that answer ended. */
export type ChatMessage = UIMessage<{ status: SessionStatus }>;

/** It starts the id of each stored message, so that one which a client sends back is not taken for a new one. */
export const STORED_ID = "archmax-";

/** The tool that stands for a human state with `approvers: [$user]`, which has no call of its own. */
const DECISION_TOOL = "decision";

export const approvalIdOf = ({ seq }: Pending): string => `approval-${seq}`;

export function inputOf({ call, title, instructions, transitions }: PendingDecision): unknown {
  return call?.args ?? { title, instructions, transitions };
}

/** Whoever reads a chat is shown what a user is. Of a hidden event it takes only how the user's own question ended. */
export class Conversation {
  readonly messages: ChatMessage[] = [];
  /** Nothing until the session exists. */
  status: SessionStatus | undefined;
  /** The assistant's side of the latest turn. It joins `messages` with its first part. */
  answer: ChatMessage = { id: "", role: "assistant", parts: [] };

  readonly #audience: Audience;
  /** The latest turn's answer, unless that goes on with an earlier message. */
  #newAnswer = this.answer;
  #channel: Pending["channel"] = "input";
  #question: { pending: PendingDecision; part: ToolUIPart; message: ChatMessage } | undefined;
  /** The text that is being written. */
  #typing: TextUIPart | undefined;
  /** What a call that is made again must say to catch up with it. Nothing if we missed the call's start. */
  #toRepeat: string | undefined;

  constructor(audience: Omit<Audience, "role">) {
    this.#audience = { ...audience, role: "user" };
  }

  get isAsking(): boolean {
    return this.#question !== undefined;
  }

  apply(stored: SessionEvent): UIMessageChunk[] {
    if (stored.type === "confirmation") return this.#settle(stored.answer === "approved");
    if (stored.type === "advance" && stored.kind === "timeout") return this.#settle(false);
    if (stored.type === "decided") return this.#choose(stored.to);
    if (stored.type === "turn-start") {
      this.status = "running";
      // A client goes on with the message that holds the approval which it has answered.
      const asked = stored.disposition === "decide" ? this.#question?.message : undefined;
      const goesOn = asked !== undefined && asked === this.messages.at(-1);
      this.#newAnswer = { id: STORED_ID + stored.seq, role: "assistant", parts: [] };
      this.answer = goesOn ? asked : this.#newAnswer;
      return stored.relayedTo === undefined ? [] : this.#choose(stored.relayedTo);
    }

    const event = shown("event", stored, this.#audience);
    switch (event?.type) {
      case "message":
        this.messages.push(userMessage(event));
        // A yes in words comes between the question and what follows it.
        this.answer = this.#newAnswer;
        return [];
      case "model-start":
      case "model-retry":
      case "model-fallback":
        this.#toRepeat = this.#typing?.text ?? "";
        return [];
      case "agent-text-delta":
        return this.#hear(event.text);
      case "agent-text":
      case "park-message":
        return this.#say(event.text);
      case "parked":
        this.#channel = event.channel;
        return this.#ask(event.pending);
      case "turn-end":
        return this.#end(event.kind);
      default:
        return [];
    }
  }

  /** The answer so far, for a client that has none of it. */
  replay(): UIMessageChunk[] {
    return this.answer.parts.flatMap((part, index): UIMessageChunk[] => {
      if (part.type !== "text") return "toolCallId" in part ? toolChunks(part as ToolUIPart) : [];
      const id = String(index);
      const end: UIMessageChunk[] = part === this.#typing ? [] : [{ type: "text-end", id }];
      return [{ type: "text-start", id }, { type: "text-delta", id, delta: part.text }, ...end];
    });
  }

  #add(part: ChatMessage["parts"][number]): void {
    if (this.answer.parts.push(part) === 1) this.messages.push(this.answer);
  }

  #idOf(part: TextUIPart): string {
    return String(this.answer.parts.lastIndexOf(part));
  }

  /** The protocol cannot take text back. A call that is made again carries it on while it agrees, or starts afresh. */
  #hear(delta: string): UIMessageChunk[] {
    const expected = this.#toRepeat;
    if (expected === undefined) return [];
    this.#toRepeat = expected.startsWith(delta) ? expected.slice(delta.length) : "";
    if (expected.startsWith(delta)) return [];
    if (delta.startsWith(expected)) return this.#type(delta.slice(expected.length));
    const agreed = this.#typing?.text.slice(0, -expected.length);
    return [...this.#stopTyping(), ...this.#type(agreed + delta)];
  }

  /** The stored text, of which any or all may have been streamed. */
  #say(text: string): UIMessageChunk[] {
    const typed = this.#typing?.text.trimStart() ?? "";
    const whole = text.trimStart();
    this.#toRepeat = undefined;
    if (typed.trimEnd() === whole.trimEnd()) return this.#stopTyping();
    const rest = whole.startsWith(typed)
      ? this.#type(whole.slice(typed.length))
      : [...this.#stopTyping(), ...this.#type(text)];
    return [...rest, ...this.#stopTyping()];
  }

  #type(delta: string): UIMessageChunk[] {
    const isNew = !this.#typing;
    this.#typing ??= { type: "text", text: "", state: "streaming" };
    if (isNew) this.#add(this.#typing);
    this.#typing.text += delta;
    const id = this.#idOf(this.#typing);
    return [...(isNew ? [{ type: "text-start", id } as const] : []), { type: "text-delta", id, delta }];
  }

  #stopTyping(): UIMessageChunk[] {
    const part = this.#typing;
    if (!part) return [];
    this.#typing = undefined;
    part.state = "done";
    return [{ type: "text-end", id: this.#idOf(part) }];
  }

  /** A user is shown a decision's transitions only when it is put to them. */
  #ask(pending: Pending): UIMessageChunk[] {
    if (pending.seq === this.#question?.pending.seq) return [];
    const chunks = [...this.#stopTyping(), ...this.#settle(false)];
    if (pending.channel !== "decision" || !pending.transitions) return chunks;
    const part: ToolUIPart = {
      type: `tool-${pending.call?.tool ?? DECISION_TOOL}`,
      toolCallId: `call-${pending.seq}`,
      title: pending.instructions,
      input: inputOf(pending),
      state: "approval-requested",
      approval: { id: approvalIdOf(pending) },
    };
    this.#add(part);
    this.#question = { pending, part, message: this.answer };
    return [...chunks, ...toolChunks(part)];
  }

  #choose(choice: string): UIMessageChunk[] {
    return this.#settle(this.#question?.pending.transitions.find(({ to }) => to === choice)?.type !== "reject");
  }

  /** The call's result is not shown. Every yes has an event, so a question that ends without one was not approved. */
  #settle(approved: boolean): UIMessageChunk[] {
    const part = this.#question?.part;
    if (!part) return [];
    this.#question = undefined;
    const approval = { ...part.approval, approved };
    Object.assign(
      part,
      { approval },
      approved ? { state: "output-available", output: { approved } } : { state: "output-denied" },
    );
    return toolChunks(part).slice(-1);
  }

  #end(kind: "completed" | "parked" | "failed" | "rejected"): UIMessageChunk[] {
    this.status = kind === "parked" ? `awaiting_${this.#channel}` : kind;
    this.answer.metadata = { status: this.status };
    this.#toRepeat = undefined;
    return [...this.#stopTyping(), ...(kind === "parked" ? [] : this.#settle(false))];
  }
}

function userMessage({ seq, sessionId, text, files = [] }: SessionEvent & { type: "message" }): ChatMessage {
  const attached = files.map(({ path, mediaType = "application/octet-stream" }) => ({
    type: "file" as const,
    filename: baseName(path),
    mediaType,
    url: `${locationOf(sessionId)}/files/${encodeURIComponent(path)}`,
  }));
  return {
    id: STORED_ID + seq,
    role: "user",
    parts: [...attached, ...(text ? [{ type: "text", text } as const] : [])],
  };
}

function toolChunks(part: ToolUIPart): UIMessageChunk[] {
  const { type, toolCallId, title, input, approval } = part;
  const asked: UIMessageChunk[] = [
    { type: "tool-input-available", toolCallId, toolName: type.slice("tool-".length), title, input },
    { type: "tool-approval-request", toolCallId, approvalId: approval?.id ?? "" },
  ];
  if (part.state === "output-denied") return [...asked, { type: "tool-output-denied", toolCallId }];
  if (part.state === "output-available")
    return [...asked, { type: "tool-output-available", toolCallId, output: part.output }];
  return asked;
}
