import type { JsonSchema, ModelOptions } from "../spec/machine.js";

/** A language model as the runtime calls it. Streaming is the only path: a whole answer is a stream of one piece. */
export interface Model {
  readonly id: string;
  /** Whose API it speaks, for telemetry. */
  readonly provider?: string;
  /** Models with the same one share `maxModelCalls`. Without it, the provider stands in, or else the id. */
  readonly endpoint?: string;
  /** Its answers depend on the order of asking. As the `model` option, it makes children run one at a time, in call order. */
  readonly sequential?: boolean;
  /** One attempt. Resolves only with a whole answer; rejects with a `ModelError`, or with the signal's reason. */
  answer(request: ModelRequest, options: AnswerOptions): Promise<ModelAnswer>;
}

export interface AnswerOptions {
  signal: AbortSignal;
  onText?: (delta: string) => void;
  /** Hears of an option that was left out because the model does not take it. */
  onWarning?: (message: string) => void;
}

/**
 * `system`, `tools` and each message are immutable, and the same object comes back in later requests for as long as
 * its content holds. A model may therefore keep what it derives from one in a `WeakMap`.
 */
export interface ModelRequest {
  /** One system message in two parts: the first is the same in every state of a workflow. */
  system: { stable: string; state: string };
  /** Starts with a user message, answers every call, and puts no user message straight after a tool's. */
  messages: readonly ModelMessage[];
  /** Exactly the state's. A reply-only call has those of the call before it, and none of them will run. */
  tools: readonly ToolSpec[];
  /** For a model that can be told of a change without its earlier input being edited. Only the agent's calls have one. */
  course?: () => Course;
  promptCache?: { enabled?: boolean; ttl?: "5m" | "1h" };
  /** Outranks the settings that the model was made with. */
  sampling?: ModelOptions;
  /** Reads the files that the messages refer to. */
  files?: FileSource;
  /** Who is asking. Never sent to a provider. */
  asker: { sessionId: string; workflow: string; state: string; purpose: ModelPurpose };
}

/** What has changed in a conversation, and where. Each request's course extends that of the one before. */
export interface Course {
  /** Every tool that the agent has in some state. */
  tools: readonly ToolSpec[];
  /** At least one, in order. The last is in force. */
  stages: readonly Stage[];
  /** By index, the text of each message that must read otherwise than in `messages` if nothing is to be edited. */
  texts: ReadonlyMap<number, string>;
}

/** A stretch of the conversation in one state, or at one park. */
export interface Stage {
  /** The index in `messages` of its first answer, which may be the one that is being asked for. */
  from: number;
  /** What `system.state` was. */
  block: string;
  /** The names of the tools that may be called. */
  tools: readonly string[];
}

/** `reply` is a reply-only call at a park. */
export type ModelPurpose = "agent" | "reply" | "grader" | "summary" | "judge";

export type ModelMessage =
  | { role: "user"; text: string; files?: readonly ModelFile[] }
  | { role: "assistant"; text: string; calls: readonly ToolCall[]; opaque?: Opaque }
  | { role: "tool"; id: string; tool: string; text: string; files?: readonly ModelFile[] };

/** An image or a PDF that a model is to see. Its bytes are in a blob, and are read only to be sent. */
export interface ModelFile {
  path: string;
  mediaType: string;
  blob: string;
  size: number;
}

export interface FileSource {
  base64(file: ModelFile): Promise<string>;
  /** What stands in for a PDF: its text layer, or why it has none. */
  text(file: ModelFile): Promise<string>;
  /** Hears that a model would not take a file. */
  warn(message: string): void;
}

/** JSON that a provider wants back unchanged, such as reasoning and signatures. Only the model that made it reads it. */
export type Opaque = Record<string, unknown>;

export interface ToolCall {
  /** The runtime's own id: nine letters and digits, unique in the session. */
  id: string;
  name: string;
  args: Record<string, unknown>;
  /** Why the arguments could not be read. `args` is then empty. */
  malformed?: string;
  opaque?: Opaque;
}

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonSchema;
}

export interface ModelAnswer {
  text: string;
  /** Under the tools' real names, whatever they were called on the wire. */
  calls: Omit<ToolCall, "id">[];
  /** Set when the output limit, or a provider's filter, ended the answer early. */
  cut?: true;
  /** Set when the model wrote a tool call as text. Such an answer is unusable, and has no text or calls. */
  callAsText?: true;
  opaque?: Opaque;
  /** Absent when the provider reported none. */
  usage?: TokenUsage;
}

export interface TokenUsage {
  /** Includes the tokens read from and written to the cache. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheCreationTokens: number;
}

/** US dollars per million tokens. A cache price that is left out is the input price. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}
