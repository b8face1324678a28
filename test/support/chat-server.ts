import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";

export interface ChatMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: string | null | { type: string; text: string; cache_control?: unknown }[];
  tool_calls?: { id: string; function: { name: string; arguments: string }; [field: string]: unknown }[];
  tool_call_id?: string;
  [field: string]: unknown;
}

export interface ChatRequest {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string; description: string; parameters: Record<string, unknown> } }[];
  stream?: boolean;
  [field: string]: unknown;
}

export type ChatReply =
  /** A well-behaved answer, streamed if that was asked for. A string is short for `{ text }`. */
  | string
  | { text?: string; calls?: { name: string; args?: unknown }[]; finish?: string }
  | { status: number; headers?: Record<string, string>; body?: unknown }
  /** These chunks as events, and then `[DONE]` unless the stream is to `end`, `drop` or `stall` without it. */
  | { chunks: unknown[]; ending?: "end" | "drop" | "stall" }
  /** Leaves the response to the test. `{ write() {} }` never answers. */
  | { write(response: ServerResponse): unknown };

export type ChatResponder = (request: ChatRequest) => ChatReply | Promise<ChatReply>;

export interface ChatServer {
  baseUrl: string;
  /** The variables that point the runtime at this server. */
  env: Record<string, string>;
  requests: ChatRequest[];
  /** The same requests as they arrived. `closed` resolves when the response has ended or its connection has closed. */
  received: { url: string; headers: IncomingHttpHeaders; body: string; port?: number; closed: Promise<unknown> }[];
  /** Why requests were answered with 400: they were malformed, or nothing was scripted for them. */
  problems: string[];
  /** Queues replies, one for each request. */
  reply(...replies: (ChatReply | ChatResponder)[]): void;
  /** Answers every request that finds the queue empty. */
  replyWith(responder: ChatResponder): void;
  close(): Promise<void>;
}

/** A chat-completions endpoint on loopback that is as strict as the strictest providers together. */
export async function startChatServer(...replies: (ChatReply | ChatResponder)[]): Promise<ChatServer> {
  const queue = [...replies];
  let standing: ChatResponder | undefined;

  const server = createServer(async (incoming, response) => {
    try {
      const closed = new Promise((resolve) => response.on("close", resolve));
      const body = await readText(incoming);
      const request: ChatRequest = JSON.parse(body);
      chat.requests.push(request);
      chat.received.push({
        url: incoming.url ?? "",
        headers: incoming.headers,
        body,
        port: incoming.socket.remotePort,
        closed,
      });
      checkRequest(request);
      const next = queue.shift() ?? standing;
      if (next === undefined) throw new Error("No reply is scripted for this request.");
      send(typeof next === "function" ? await next(request) : next, request, response);
    } catch (error) {
      if (!incoming.complete) return;
      chat.problems.push(String(error));
      response.writeHead(400).end(JSON.stringify({ error: { message: String(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const chat: ChatServer = {
    baseUrl,
    env: { ARCHMAX_API_BASE_URL: baseUrl, ARCHMAX_API_KEY: "test-key", ARCHMAX_MODEL: "test-model" },
    requests: [],
    received: [],
    problems: [],
    reply: (...more) => void queue.push(...more),
    replyWith(responder) {
      standing = responder;
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return chat;
}

/** One streamed chunk. */
export function chunk(delta: object, finishReason: string | null = null): object {
  return { choices: [{ index: 0, delta, finish_reason: finishReason }] };
}

/** A message's text, whether it was sent as a string or in parts. */
export function textOf(message: ChatMessage | undefined): string {
  const content = message?.content ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
}

function send(reply: ChatReply, request: ChatRequest, response: ServerResponse): void {
  if (typeof reply === "string") send({ text: reply }, request, response);
  else if ("write" in reply) reply.write(response);
  else if ("status" in reply) {
    const { status, headers, body = { error: { message: `Scripted status ${status}.` } } } = reply;
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  } else if ("chunks" in reply) {
    const events = reply.chunks.map((data) => `data: ${JSON.stringify(data)}\n\n`).join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (reply.ending === "drop") response.write(events, () => response.destroy());
    else if (reply.ending === "stall") response.write(events);
    else response.end(reply.ending === "end" ? events : `${events}data: [DONE]\n\n`);
  } else {
    const calls = reply.calls?.map(({ name, args = {} }, index) => ({
      index,
      id: `call_${index}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    }));
    const message = { role: "assistant", content: reply.text ?? null, tool_calls: calls };
    const finish = reply.finish ?? (calls?.length ? "tool_calls" : "stop");
    const usage = { prompt_tokens: 100, completion_tokens: 10 };
    const streamed = { chunks: [chunk(message), chunk({}, finish), { choices: [], usage }] };
    const whole = { status: 200, body: { choices: [{ index: 0, message, finish_reason: finish }], usage } };
    send(request.stream ? streamed : whole, request, response);
  }
}

function demand(holds: unknown, problem: string): void {
  if (!holds) throw new Error(problem);
}

function checkRequest({ messages, tools }: ChatRequest): void {
  demand(tools?.length !== 0, "The list of tools is empty.");
  for (const { function: tool } of tools ?? []) {
    checkToolName(tool.name);
    demand(
      tool.parameters.type === "object" && !tool.parameters.$schema,
      `The schema of ${tool.name} is not portable.`,
    );
  }
  demand(messages[messages[0]?.role === "system" ? 1 : 0]?.role === "user", "The user must speak first.");
  demand(messages.at(-1)?.role !== "assistant", "The assistant must not speak last.");

  const unanswered = new Set<string | undefined>();
  for (const [position, message] of messages.entries()) {
    const { role, tool_calls: calls } = message;
    const text = textOf(message);
    demand(text.isWellFormed(), `Message ${position} holds a lone surrogate.`);
    demand(text.trim() !== "" || (calls?.length && message.content !== ""), `Message ${position} is empty.`);
    demand(role !== "system" || position === 0, `Message ${position} is a second system message.`);
    demand(
      role !== "user" || messages[position - 1]?.role !== "tool",
      `Message ${position} is the user's, after a tool's.`,
    );
    if (role === "tool") demand(unanswered.delete(message.tool_call_id), `Message ${position} answers no open call.`);
    else demand(unanswered.size === 0, `A call before message ${position} has no answer.`);

    for (const call of calls ?? []) {
      const named = /^[A-Za-z\d]{9}$/.test(call.id) || JSON.stringify(message.reasoning_details)?.includes(call.id);
      demand(named && !unanswered.has(call.id), `The call id '${call.id}' is repeated or not nine letters and digits.`);
      demand(
        JSON.stringify(JSON.parse(call.function.arguments))[0] === "{",
        `The arguments of ${call.id} are no object.`,
      );
      checkToolName(call.function.name);
      unanswered.add(call.id);
    }
  }
  demand(unanswered.size === 0, "The last calls have no answer.");
}

function checkToolName(name: string): void {
  demand(/^[\w-]{1,64}$/.test(name), `The tool name '${name}' is not allowed.`);
}
