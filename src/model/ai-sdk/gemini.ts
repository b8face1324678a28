import type { GoogleGenerativeAIProviderSettings } from "@ai-sdk/google";
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import type { AiSdkLanguageModel } from "./language-model.js";

/**
 * Major 3 of Google's package, the last for Node 20, converts a tool's schema to a subset in which a free-form object
 * can hold nothing, so no variable could be set. This sends each schema whole, as major 4 does.
 */
export async function geminiModel(
  settings: GoogleGenerativeAIProviderSettings & { fetch: typeof fetch },
  id: string,
): Promise<AiSdkLanguageModel> {
  const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
  const { specificationVersion, provider } = createGoogleGenerativeAI(settings)(id);
  return {
    specificationVersion,
    provider,
    modelId: id,
    doStream(options: LanguageModelV3CallOptions) {
      const functionDeclarations = options.tools?.flatMap((tool) =>
        tool.type === "function"
          ? { name: tool.name, description: tool.description, parametersJsonSchema: tool.inputSchema }
          : [],
      );
      const tools = functionDeclarations && [{ functionDeclarations }];
      const send: typeof fetch = (url, init) =>
        settings.fetch(url, { ...init, body: JSON.stringify({ ...JSON.parse(`${init?.body}`), tools }) });
      return createGoogleGenerativeAI({ ...settings, fetch: send })(id).doStream(options);
    },
  };
}
