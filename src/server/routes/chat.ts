// The routes that the AI SDK's `useChat` talks to. A chat is a session, under the same id.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { Outcome } from "../../session/views.js";
import { findHead, maySee, noSuchSession, principalOf } from "../access.js";
import { type ChatInput, chatBody, chatInputOf, decisionOf } from "../chat/chat-request.js";
import { approvalIdOf, type ChatMessage, Conversation, STORED_ID } from "../chat/conversation.js";
import { type Chat, Follower } from "../chat/follower.js";
import { checkWorkflow, triggerOf } from "../end-users.js";
import { HttpError } from "../http-error.js";
import { type Accepted, scopedKey } from "../intake.js";
import { route, type Services } from "../route.js";
import { shown } from "../visibility.js";
import { openObject, STATUSES } from "./session-schemas.js";

/** How long a request to resume waits for a parked session to move. Proxies commonly give up after 30 s. */
const HOLD_MS = 25_000;
/** How long the start of a turn that has ended may take to be read. */
const READ_MS = 5_000;
/** Of the files that a history holds as data: URLs, newest first. The rest are links to the session's files. */
const INLINE_BYTES = 10_000_000;

const STREAM = "text/event-stream";

export const chatRoutes = [
  route(
    "POST /v1/chat/:workflow",
    {
      id: "chat",
      summary: "Send a chat's newest message or approval, and stream the answer as the AI SDK's UI messages",
      needs: "talk",
      shows: "chat",
      body: chatBody,
      answers: { 200: STREAM },
    },
    async ({ identity, params: { workflow }, body, http }, services) => {
      const chat = { identity, workflow, sessionId: body.id };
      await checkChat(services, chat);
      const input = chatInputOf(body);
      const key = scopedKey(principalOf(identity), input.key);

      const after = await services.runtime.sessions.seqBeforeTurn(body.id, key);
      const follower = new Follower(services, chat, http.req.raw.signal, after);
      const goesOn = "answered" in input;
      let isInLine = false;
      const opened = untilOpened(follower, { key, goesOn, isInLine: () => isInLine });
      const turn = send(services, chat, input, body.variables);
      turn.catch(() => follower.stop());
      // Nothing is answered until the input is stored, so a refusal has its own status.
      const stored = turn.then((answer) => {
        isInLine = !("kind" in answer);
        return isInLine || sleep(READ_MS, false, { ref: false });
      });
      if (await Promise.race([opened, stored])) return follower.respond({ goesOn, opened });
      follower.stop();
      await turn;
      throw new HttpError("unavailable", "The answer could not be streamed. Load the chat again.");
    },
  ),

  route(
    "GET /v1/chat/:workflow/:id",
    {
      id: "getChat",
      summary: "A chat's messages, without an answer that is still being written. A new chat has none, and no status",
      needs: "talk",
      shows: "chat",
      answers: { 200: z.object({ messages: z.array(openObject<ChatMessage>()), status: z.enum(STATUSES).optional() }) },
    },
    async ({ identity, params: { workflow, id } }, services) => {
      const { conversation, attached } = await readChat(services, { identity, workflow, sessionId: id });
      const { status, answer } = conversation;
      const messages = conversation.messages.filter((message) => status !== "running" || message !== answer);
      let room = INLINE_BYTES;
      for (const part of messages.flatMap(({ parts }) => parts.filter((part) => part.type === "file")).reverse()) {
        const path = decodeURIComponent(part.url.slice(part.url.lastIndexOf("/") + 1));
        room -= attached.get(path) ?? 0;
        const bytes = room >= 0 && (await services.runtime.sessions.readFile(id, path));
        if (bytes) part.url = `data:${part.mediaType};base64,${Buffer.from(bytes).toString("base64")}`;
      }
      const inLine = await messagesInLine(services, { identity, workflow, sessionId: id });
      return { messages: [...messages, ...inLine], status: inLine.length > 0 ? "running" : status };
    },
  ),

  route(
    "GET /v1/chat/:workflow/:id/stream",
    {
      id: "resumeChat",
      summary:
        "The answer that is being written, from its start. While the chat waits for others, so does this request",
      needs: "talk",
      shows: "chat",
      answers: { 200: STREAM, 204: "" },
    },
    async ({ identity, params: { workflow, id }, http }, services) => {
      const chat = { identity, workflow, sessionId: id };
      const { conversation, lastSeq, turnSeq } = await readChat(services, chat);
      const { status, isAsking } = conversation;
      const isWaiting = status?.startsWith("awaiting_") && !isAsking;
      if (http.req.method === "HEAD" || !(status === "running" || isWaiting)) return http.body(null, 204);

      const follower = new Follower(services, chat, http.req.raw.signal);
      if (!isWaiting)
        return (await follower.skipTo(({ seq }) => seq >= turnSeq)) ? follower.respond() : http.body(null, 204);

      return (await untilAnswered(follower, lastSeq)) ? follower.respond() : http.body(null, 204);
    },
  ),
];

/** Reads up to the start of the answer to the input that has this key. A cancel refuses an input that is in line. */
async function untilOpened(
  follower: Follower,
  { key, goesOn, isInLine }: { key: string; goesOn: boolean; isInLine(): boolean },
): Promise<boolean> {
  let [hasBegun, isRefused] = [false, false];
  const isFound = await follower.skipTo((event) => {
    if (hasBegun) return event.type === "message";
    isRefused = event.type === "firing-refused" && event.key === key && isInLine();
    if (event.type !== "turn-start" || event.key !== key) return isRefused;
    hasBegun = true;
    // A yes in words is answered after those words, and not in the message that asked.
    return goesOn || event.disposition !== "decide";
  });
  return isFound && !isRefused;
}

/**
 * Waits for a parked session to start an answer that the user did not ask for. No header is sent meanwhile, so that the
 * client stays ready. If the user speaks first, their own request gets that answer, and this one ends with it.
 */
async function untilAnswered(follower: Follower, lastSeq: number): Promise<boolean> {
  const timer = setTimeout(() => follower.stop(), HOLD_MS);
  let [hasBegun, hasSpoken] = [false, false];
  const hasMoved = await follower.skipTo((event, chunks) => {
    if (event.seq <= lastSeq || (!hasBegun && event.type !== "turn-start")) return false;
    hasBegun = true;
    clearTimeout(timer);
    hasSpoken ||= event.type === "message" && event.sender === undefined;
    return event.type === "turn-end" || (chunks.length > 0 && !hasSpoken);
  });
  clearTimeout(timer);
  if (hasMoved && !hasSpoken) return true;
  follower.stop();
  return false;
}

/** What the user has sent that no turn has taken yet, as during an outage. */
async function messagesInLine({ runtime }: Services, { identity, sessionId }: Chat): Promise<ChatMessage[]> {
  const queued = await runtime.sessions.queuedInputs(sessionId);
  return queued.flatMap(({ message: text, principal }, index): ChatMessage[] =>
    text && principal === principalOf(identity)
      ? [{ id: `${STORED_ID}queued-${index}`, role: "user", parts: [{ type: "text", text }] }]
      : [],
  );
}

async function checkChat({ runtime, catalog }: Services, { identity, workflow, sessionId }: Chat): Promise<void> {
  checkWorkflow(identity, workflow);
  catalog.workflow(workflow);
  const head = await findHead(runtime, sessionId);
  if (head && !(head.workflow === workflow && (await maySee(runtime, identity, head)))) throw noSuchSession(sessionId);
}

async function send(
  { runtime, catalog, intake }: Services,
  { identity, workflow, sessionId }: Chat,
  input: ChatInput,
  variables: Record<string, unknown> | undefined,
): Promise<Outcome | Accepted> {
  const options = { idempotencyKey: input.key };
  if ("answered" in input) {
    const session = await runtime.sessions.get(sessionId);
    const pending = session && shown("session", session, { role: "user", catalog })?.pending;
    // A repeat finds its question gone, and is streamed the answer that the first one got.
    const isOpen = pending && approvalIdOf(pending) === input.answered.approval.id;
    if (!isOpen && (await hasHadTurn(runtime, sessionId, scopedKey(principalOf(identity), input.key))))
      return { sessionId, status: "accepted" };
    return intake.decide(identity, sessionId, decisionOf(input.answered, pending), options);
  }
  const { message, attachments } = input;
  return intake.fire(identity, workflow, triggerOf(identity), { sessionId, message, attachments, variables }, options);
}

async function hasHadTurn(runtime: Services["runtime"], sessionId: string, key: string): Promise<boolean> {
  for await (const event of runtime.sessions.events(sessionId)) {
    if (event.type === "turn-start" && event.key === key) return true;
  }
  return false;
}

/** With the numbers of its last event and of the one that opened its last turn, and the size of each file that was attached. */
async function readChat(
  services: Services,
  chat: Chat,
): Promise<{ conversation: Conversation; lastSeq: number; turnSeq: number; attached: Map<string, number> }> {
  await checkChat(services, chat);
  const conversation = new Conversation({ catalog: services.catalog, workflow: chat.workflow });
  const read = { conversation, lastSeq: 0, turnSeq: 0, attached: new Map<string, number>() };
  for await (const event of services.runtime.sessions.events(chat.sessionId)) {
    conversation.apply(event);
    read.lastSeq = event.seq;
    if (event.type === "turn-start" || event.type === "message") read.turnSeq = event.seq;
    if (event.type === "message") for (const { path, size } of event.files ?? []) read.attached.set(path, size);
  }
  // Someone else may have made the session since the first look.
  await checkChat(services, chat);
  return read;
}
