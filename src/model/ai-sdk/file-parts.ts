// Images and PDFs in an AI SDK prompt. A cached message holds only references, and the bytes go in for each request.
import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { ModelFile, ModelRequest } from "../port.js";
import { base64Of, fileName, isPdf } from "../shown-files.js";
import { BEFORE_FILES, returnedBy } from "../strict-turns.js";
import type { AiSdkLanguageModel } from "./language-model.js";

type UserParts = Extract<LanguageModelV3Message, { role: "user" }>["content"];

/** The packages of other providers write a file in a tool's result as JSON, which the model would read as text. */
const takesFilesInResults = /^(anthropic|amazon-bedrock|bedrock|google|vertex)\b|^(openai|azure)\.responses/;

const filesByPart = new WeakMap<object, readonly ModelFile[]>();

/** Notes that `part`, a user's text or a tool's result, comes with these files. */
export function withFiles<Part extends object>(part: Part, files: readonly ModelFile[] | undefined): Part {
  if (files?.length) filesByPart.set(part, files);
  return part;
}

/** The options with the files of each part that `withFiles` was given. */
export async function loadFiles(
  options: LanguageModelV3CallOptions,
  request: ModelRequest,
  model: AiSdkLanguageModel,
): Promise<LanguageModelV3CallOptions> {
  if (!request.files || !request.messages.some((message) => "files" in message)) return options;
  const prompt: LanguageModelV3Prompt = [];
  const load = async (part: object, place: "message" | "result"): Promise<never[]> => {
    const parts = [];
    for (const file of filesByPart.get(part) ?? [])
      parts.push(filePart(file, await base64Of(file, request), place, model));
    // The prompt is typed as v3's, and a v4 model's file parts differ.
    return parts as never[];
  };

  for (const message of options.prompt) {
    if (!Array.isArray(message.content) || !message.content.some((part) => filesByPart.has(part))) {
      prompt.push(message);
    } else if (message.role === "user") {
      const content: UserParts = [];
      for (const part of message.content) content.push(part, ...(await load(part, "message")));
      prompt.push({ ...message, content });
    } else if (message.role === "tool") {
      const content = [...message.content];
      const after: UserParts = [];
      for (const [index, part] of content.entries()) {
        if (part.type !== "tool-result" || part.output.type !== "text" || !filesByPart.has(part)) continue;
        if (takesFilesInResults.test(model.provider)) {
          const value = [{ type: "text", text: part.output.value } as const, ...(await load(part, "result"))];
          content[index] = { ...part, output: { type: "content", value } };
        } else after.push({ type: "text", text: returnedBy(part.toolName) }, ...(await load(part, "message")));
      }
      prompt.push({ ...message, content });
      if (after.length === 0) continue;
      prompt.push({ role: "assistant", content: [{ type: "text", text: BEFORE_FILES.text }] });
      prompt.push({ role: "user", content: after });
    }
  }
  return { ...options, prompt };
}

function filePart(file: ModelFile, data: string, place: "message" | "result", model: AiSdkLanguageModel): object {
  // Bedrock refuses most characters in a document's name, and a name that repeats. Its package makes up safe ones.
  const named = isPdf(file) && !model.provider.includes("bedrock");
  const described = { mediaType: file.mediaType, ...(named && { filename: fileName(file) }) };
  if (model.specificationVersion === "v4") return { type: "file", data: { type: "data", data }, ...described };
  return { type: place === "message" ? "file" : isPdf(file) ? "file-data" : "image-data", data, ...described };
}
