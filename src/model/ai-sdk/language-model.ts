/**
 * A language model from an AI SDK provider, such as `anthropic("claude-sonnet-4-5")`. Only the shape is named, so
 * these types need no AI SDK package installed.
 */
export interface AiSdkLanguageModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}
