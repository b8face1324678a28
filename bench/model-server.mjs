// A model endpoint on loopback, in a process of its own, that plays scripted conversations.
// It answers only a request that holds the whole conversation so far, so no client can do less work than another.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { providerApis } from "./provider-apis.mjs";

const thisFile = fileURLToPath(import.meta.url);

/**
 * `play(conversations)` replaces the script (see recordings.mjs) and clears the tally. `tally()` gives the number of
 * `answers` given, the `problems` of refused requests, and `prefixChars`: the first request's system text and tools.
 * `images` is the number of those in the last request.
 */
export async function startModelServer() {
  const child = fork(thisFile, { execArgv: [], serialization: "advanced" });
  const [port] = await once(child, "message");
  async function ask(message) {
    child.send(message);
    return (await once(child, "message"))[0];
  }
  return {
    url: `http://127.0.0.1:${port}/v1`,
    play: (conversations) => ask({ conversations }),
    tally: () => ask({}),
    close: () => child.kill(),
  };
}

function serve() {
  let transcripts = new Map();
  let tally = { answers: 0, problems: [] };

  function respond(path, body, response) {
    const request = JSON.parse(body);
    const api = providerApis[path];
    const answer = nextAnswer(transcripts, api ? api.chatMessages(request) : request.messages);
    tally.answers += 1;
    response.setHeader("content-type", request.stream ? "text/event-stream" : "application/json");
    if (api)
      return response.end(
        request.stream ? api.streamed(answer, tally.answers) : JSON.stringify(api.whole(answer, tally.answers)),
      );
    tally.images = request.messages.flatMap(({ content }) => content).filter((part) => part?.image_url).length;
    tally.prefixChars ??= prefixChars(request);
    const completion = completionOf(answer, `answer-${tally.answers}`, request.model, body.length);
    response.end(request.stream ? eventsOf(completion) : JSON.stringify(completion));
  }

  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      try {
        respond(request.url, Buffer.concat(chunks).toString(), response);
      } catch ({ message }) {
        tally.problems.push(message);
        response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
      }
    });
  });
  server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }, () => process.send(server.address().port));
  process.on("disconnect", () => process.exit());
  process.on("message", ({ conversations }) => {
    if (conversations) {
      transcripts = new Map(conversations.map((conversation) => [conversation.id, transcriptOf(conversation)]));
      tally = { answers: 0, problems: [] };
    }
    process.send(tally);
  });
}

function transcriptOf({ turns }) {
  return turns.flatMap(({ message, answers }) => [
    { role: "user", text: message },
    ...answers.flatMap((answer) => [
      { role: "assistant", ...answer },
      ...answer.calls.map(({ result }) => ({ role: "tool", text: result })),
    ]),
  ]);
}

const isSystem = ({ role }) => role === "system" || role === "developer";
/** Without the time of day, which the runtime puts before each of the person's messages. */
function textOf({ content }) {
  const text = Array.isArray(content) ? content.map((part) => part.text).join("") : (content ?? "");
  return text.replace(/^<runtime-note>Now: [^<]*<\/runtime-note>\s*/, "");
}

function prefixChars({ messages, tools = [] }) {
  return messages.filter(isSystem).map(textOf).join("").length + JSON.stringify(tools).length;
}

function nextAnswer(transcripts, messages) {
  const sent = messages.filter((message) => !isSystem(message));
  const id = /^\[([^\]]+)\] /.exec(textOf(sent[0]))?.[1];
  const transcript = transcripts.get(id);
  if (!transcript) throw new Error(`No conversation opens with ${JSON.stringify(textOf(sent[0]).slice(0, 80))}.`);
  sent.forEach((message, index) => {
    if (matches(message, transcript[index])) return;
    throw new Error(`Message ${index + 1} of ${id} departs from the script: ${JSON.stringify(message).slice(0, 300)}`);
  });
  const next = transcript[sent.length];
  if (next?.role !== "assistant") throw new Error(`${id} has no answer after message ${sent.length}.`);
  return next;
}

function matches(message, expected) {
  if (message.role !== expected?.role) return false;
  if ((message.tool_calls?.length ?? 0) !== (expected.calls?.length ?? 0)) return false;
  // Some providers refuse white space at the end, or an empty result, so a client may trim or put a placeholder.
  return textOf(message).trim() === expected.text.trim() || (message.role === "tool" && expected.text === "");
}

function completionOf({ text, calls }, id, model, requestChars) {
  const message = { role: "assistant", content: text || null };
  if (calls.length > 0) {
    message.tool_calls = calls.map((call, index) => ({
      index,
      id: call.id,
      type: "function",
      function: { name: call.name, arguments: call.arguments },
    }));
  }
  const [prompt_tokens, completion_tokens] = [requestChars, JSON.stringify(message).length].map((chars) => chars >> 2);
  return {
    id,
    object: "chat.completion",
    created: 0,
    model,
    choices: [{ index: 0, message, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }],
    usage: { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens },
  };
}

function eventsOf({ choices: [{ message, finish_reason }], usage, ...head }) {
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ].map((chunk) => JSON.stringify({ ...head, object: "chat.completion.chunk", ...chunk }));
  return [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`).join("");
}

if (process.argv[1] === thisFile) serve();
