// The wire formats of the providers' APIs, with the rules that each documents.
import { createHash } from "node:crypto";
import { EventStreamCodec } from "@smithy/eventstream-codec";

/**
 * @typedef {{ text?: string, calls?: { name: string, args: object }[] }} Answer
 * @typedef {object} Reading One request, whichever API it came through.
 * @property {unknown[]} head What a provider hashes before the messages: the tools, then the system prompt.
 * @property {unknown[]} items The messages as they were sent.
 * @property {string[]} instructions Each system or developer text, in order.
 * @property {string[]} callable The tools that the model may call.
 * @property {{ role: string, text: string, tool?: string }[]} messages Of the person, the model and the tools.
 * @property {[index: number, signature: string][]} signatures Each piece of signed reasoning, by its item.
 * @property {string | false | undefined} broken The API's own rule that it breaks.
 */

/** Cache markers are no part of what a provider hashes. */
export const plainJson = (value) => JSON.stringify(value, (key, held) => (key === "cache_control" ? undefined : held));

export function signatureOf(model, { head, items }, index = items.length) {
  return createHash("sha256")
    .update(plainJson([model, head, items.slice(0, index)]))
    .digest("base64url");
}

const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const textOf = (content) =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
const repeatsRole = (items) => items.some(({ role }, index) => role === items[index - 1]?.role);
const signed = (items, signaturesIn) =>
  items.flatMap((item, index) => signaturesIn(item).map((found) => [index, found]));

const anthropic = {
  path: /\/messages$/,
  stale: "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
  read({ tools = [], system, messages: items, tool_choice }, { takesSystemMessages = true }) {
    const parts = items.flatMap(({ role, content }) => content.map((part) => ({ role, ...part })));
    const callable = new Set(tools.filter((tool) => !tool.defer_loading).map(({ name }) => name));
    const allDeferred = tools.length > 0 && callable.size === 0;
    let unknown;
    for (const { type, tool } of parts.filter((part) => part.tool)) {
      if (!tools.some(({ name }) => name === tool.name)) unknown = tool.name;
      if (type === "tool_addition") callable.add(tool.name);
      else callable.delete(tool.name);
    }
    const misplaced = items.some(
      ({ role }, index) =>
        role === "system" &&
        (!takesSystemMessages || items[index - 1]?.role !== "user" || items[index + 1]?.role === "user"),
    );
    return {
      head: [tools, system],
      items,
      instructions: [
        textOf(system),
        ...items.filter(({ role }) => role === "system").map(({ content }) => textOf(content)),
      ],
      callable: tool_choice?.type === "none" ? [] : [...callable],
      messages: parts.flatMap(({ role, type, text, content, tool_use_id }) => {
        if (type === "text" && role !== "system") return { role, text };
        const tool = type === "tool_result" && parts.find(({ id }) => id === tool_use_id).name;
        return tool ? { role: "tool", tool, text: textOf(content) } : [];
      }),
      signatures: signed(items, ({ content }) => content.flatMap((part) => part.signature ?? [])),
      broken:
        (misplaced && "role 'system' is not supported here") ||
        (allDeferred && "At least one tool must have defer_loading=false.") ||
        (unknown && `Tool reference '${unknown}' not found in available tools.`),
    };
  },
  write({ text, calls = [] }, signature, id) {
    const blocks = [
      ...(signature
        ? [
            [
              { type: "thinking", thinking: "" },
              { type: "signature_delta", signature },
            ],
          ]
        : []),
      ...(text
        ? [
            [
              { type: "text", text: "" },
              { type: "text_delta", text },
            ],
          ]
        : []),
      ...calls.map(({ name, args }, index) => [
        { type: "tool_use", id: `toolu_${id}_${index}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ]),
    ];
    return sse([
      { type: "message_start", message: { id: `msg_${id}`, role: "assistant", usage: { input_tokens: 100 } } },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason: calls.length ? "tool_use" : "end_turn" },
        usage: { output_tokens: 10 },
      },
      { type: "message_stop" },
    ]);
  },
};

const responses = {
  path: /\/responses$/,
  stale: "The encrypted content for this item could not be verified.",
  read({ tools = [], input: items, tool_choice, store }) {
    const isSystem = ({ role }) => role === "developer" || role === "system";
    const allowed = tool_choice === "none" ? [] : (tool_choice?.tools ?? tools);
    return {
      head: [tools],
      items,
      instructions: items.filter(isSystem).map(({ content }) => textOf(content)),
      callable: allowed.map(({ name }) => name),
      messages: items.flatMap(({ type, role, content, call_id, output }) => {
        if (role === "user" || role === "assistant")
          return [content].flat().map((part) => ({ role, text: part.text ?? part }));
        const tool = type === "function_call_output" && items.find((item) => item.call_id === call_id).name;
        return tool ? { role: "tool", tool, text: textOf(output) } : [];
      }),
      signatures: signed(items, (item) => (item.type === "reasoning" ? [item.encrypted_content] : [])),
      broken:
        ((store !== false || items.some(({ type }) => type === "item_reference")) && "Items are not persisted.") ||
        (tools.some(({ strict }) => strict !== false) && "Invalid schema: 'required' must list every property.") ||
        (allowed.some(({ name }) => !tools.some((tool) => tool.name === name)) && "An allowed tool is not declared."),
    };
  },
  write({ text, calls = [] }, signature, id) {
    const items = [
      ...(signature ? [{ type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: signature }] : []),
      ...(text ? [{ type: "message", id: `msg_${id}` }] : []),
      ...calls.map(({ name, args }, index) => ({
        type: "function_call",
        id: `fc_${id}_${index}`,
        call_id: `call_${id}_${index}`,
        status: "completed",
        name,
        arguments: JSON.stringify(args),
      })),
    ];
    return sse([
      { type: "response.created", response: { id: `resp_${id}`, created_at: 1, model: "model" } },
      ...items.flatMap((item, output_index) => [
        { type: "response.output_item.added", output_index, item },
        ...(item.type === "message" ? [{ type: "response.output_text.delta", item_id: item.id, delta: text }] : []),
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: "response.completed", response: { usage: { input_tokens: 100, output_tokens: 10 } } },
    ]);
  },
};

const google = {
  path: /:streamGenerateContent$/,
  stale: "Corrupted thought signature.",
  read({ tools = [], systemInstruction, contents: items, toolConfig }) {
    const declarations = tools.flatMap(({ functionDeclarations }) => functionDeclarations);
    const names = declarations.map(({ name }) => name);
    const isUnsigned = ({ parts }) => parts.find((part) => part.functionCall)?.thoughtSignature === undefined;
    return {
      head: [tools, systemInstruction],
      items,
      instructions: [textOf(systemInstruction.parts)],
      callable: toolConfig?.functionCallingConfig.mode === "NONE" ? [] : names,
      messages: items.flatMap(({ role, parts }) =>
        parts.flatMap(({ text, functionResponse: result }) => {
          if (result) return { role: "tool", tool: result.name, text: result.response.content };
          return text ? { role: role === "model" ? "assistant" : role, text } : [];
        }),
      ),
      signatures: signed(items, ({ parts }) =>
        parts
          .flatMap((part) => part.thoughtSignature ?? [])
          .filter((found) => found !== "skip_thought_signature_validator"),
      ),
      broken:
        (declarations.some(({ parameters }) => plainJson(parameters ?? {}).includes('"properties":{}')) &&
          "parameters.properties: should be non-empty for OBJECT type") ||
        (repeatsRole(items) && "Please ensure that multiturn requests alternate between user and model.") ||
        (items.some((item) => item.parts.some((part) => part.functionCall) && isUnsigned(item)) &&
          "Function call is missing a thought_signature."),
    };
  },
  write({ text, calls = [] }, thoughtSignature) {
    const parts = [...(text ? [{ text }] : []), ...calls.map((functionCall) => ({ functionCall }))];
    Object.assign(parts.find((part) => part.functionCall) ?? parts[0], { thoughtSignature });
    const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10 };
    return sse([{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }]);
  },
};

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

const bedrock = {
  path: /\/converse-stream$/,
  stale: anthropic.stale,
  read({ toolConfig, system, messages: items }) {
    const parts = items.flatMap(({ role, content }) => content.map((part) => ({ role, ...part })));
    return {
      head: [toolConfig?.tools, system],
      items,
      instructions: [textOf(system)],
      callable: toolConfig?.tools.map(({ toolSpec }) => toolSpec.name) ?? [],
      messages: parts.flatMap(({ role, text, toolResult: result }) => {
        if (!result) return text ? { role, text } : [];
        const { toolUse } = parts.find((part) => part.toolUse?.toolUseId === result.toolUseId);
        return { role: "tool", tool: toolUse.name, text: textOf(result.content) };
      }),
      signatures: signed(items, ({ content }) =>
        content.flatMap((part) => part.reasoningContent?.reasoningText.signature ?? []),
      ),
      broken:
        (repeatsRole(items) && "A conversation must alternate between user and assistant roles.") ||
        (!toolConfig && parts.some((part) => part.toolUse) && "The toolConfig field must be defined."),
    };
  },
  write({ text, calls = [] }, signature, id) {
    const blocks = [
      ...(signature ? [{ deltas: [{ reasoningContent: { text: "Hm." } }, { reasoningContent: { signature } }] }] : []),
      ...(text ? [{ deltas: [{ text }] }] : []),
      ...calls.map(({ name, args }, index) => ({
        start: { toolUse: { toolUseId: `tooluse_${id}_${index}`, name } },
        deltas: [{ toolUse: { input: JSON.stringify(args) } }],
      })),
    ];
    const events = [
      ...blocks.flatMap(({ start, deltas }, contentBlockIndex) => [
        ...(start ? [["contentBlockStart", { contentBlockIndex, start }]] : []),
        ...deltas.map((delta) => ["contentBlockDelta", { contentBlockIndex, delta }]),
        ["contentBlockStop", { contentBlockIndex }],
      ]),
      ["messageStop", { stopReason: calls.length ? "tool_use" : "end_turn" }],
      ["metadata", { usage: { inputTokens: 100, outputTokens: 10 } }],
    ];
    const header = (value) => ({ type: "string", value });
    return Buffer.concat(
      events.map(([type, event]) =>
        codec.encode({
          headers: { ":message-type": header("event"), ":event-type": header(type) },
          body: Buffer.from(JSON.stringify(event)),
        }),
      ),
    );
  },
};

/** As a gateway serves a model that signs its reasoning. */
const chat = {
  path: /\/chat\/completions$/,
  stale: anthropic.stale,
  read({ tools = [], messages: items, tool_choice }, { wantsResponses }) {
    const calls = items.flatMap((item) => item.tool_calls ?? []);
    return {
      head: [tools],
      items,
      instructions: [textOf(items[0].content)],
      callable: tool_choice === "none" ? [] : tools.map((tool) => tool.function.name),
      messages: items.slice(1).flatMap(({ role, content, tool_call_id }) => {
        const tool = calls.find(({ id }) => id === tool_call_id)?.function.name;
        return textOf(content)
          .split(role === "user" ? /(?<=<\/runtime-note>)\n\n/ : undefined)
          .map((text) => ({ role, tool, text }));
      }),
      signatures: signed(items, (item) => item.reasoning_details?.map(({ signature }) => signature) ?? []),
      broken:
        (wantsResponses && "Function tools with reasoning_effort are not supported here. Please use /v1/responses.") ||
        (items.slice(1).some(({ role }) => role === "system") && "A system message must come first."),
    };
  },
  write({ text, calls = [] }, signature, id) {
    const delta = {
      content: text,
      reasoning_details: signature && [{ type: "reasoning.text", text: "Hm.", signature }],
      tool_calls: calls.map(({ name, args }, index) => ({
        index,
        id: `call_${id}_${index}`,
        function: { name, arguments: JSON.stringify(args) },
      })),
    };
    const choices = [{ index: 0, delta, finish_reason: calls.length ? "tool_calls" : "stop" }];
    return `${sse([{ choices, usage: { prompt_tokens: 100, completion_tokens: 10 } }])}data: [DONE]\n\n`;
  },
};

export const APIS = { anthropic, responses, google, bedrock, chat };
