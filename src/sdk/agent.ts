import { InvalidInputError } from "../base/errors.js";
import type { RunOptions } from "../runtime/input/send.js";
import type { HistoryMessage } from "../session/history.js";
import type { Outcome } from "../session/views.js";
import type { OnlyWorkflow } from "../spec/declared.js";
import { assemble } from "./assembly.js";
import type { TurnInput } from "./inputs.js";
import { type AgentOptions, resolveOptions, type ToolSchemas } from "./options.js";
import { type Runtime, runtimeOf } from "./runtime.js";
import { openSessions, type Sessions } from "./sessions.js";
import type { WorkflowOf } from "./typed-workflow.js";

export interface InvokeInput extends Omit<TurnInput, "message"> {
  /** The person's new messages. The session holds the earlier ones. */
  messages?: readonly { role: string; content: string | readonly { type: string; text?: string }[] }[];
}

export interface InvokeConfig extends RunOptions {
  /** `thread_id` is the session id. */
  configurable?: { thread_id?: string };
}

/** One workflow, assembled. It serves every trigger and any number of sessions. */
export interface Agent<Slug = string> {
  readonly workflow: WorkflowOf<Slug>;
  readonly sessions: Sessions;
  /** `workflow.send` in LangGraph's shape. It also gives the transcript, with each message's text as `content` too. */
  invoke(
    input: InvokeInput,
    config?: InvokeConfig,
  ): Promise<Outcome & { messages: (HistoryMessage & { content: string })[] }>;
  close: Runtime["close"];
}

export async function createAgent<Schemas extends ToolSchemas, Slug extends string = OnlyWorkflow>(
  options: AgentOptions<Schemas> & { workflow?: Slug } = {},
): Promise<Agent<Slug>> {
  const assembly = await assemble(await resolveOptions(options as AgentOptions));
  const { close } = assembly;
  const workflow = await runtimeOf(assembly)
    .workflow()
    .catch(async (error) => {
      await close();
      throw error;
    });
  const sessions = openSessions(assembly, workflow.slug);

  return {
    workflow: workflow as WorkflowOf<Slug>,
    sessions,
    async invoke({ messages = [], ...firing }, { configurable, signal, recursionLimit } = {}) {
      const message = messages.map(textOf).join("\n\n");
      const outcome = await workflow.send(configurable?.thread_id, { ...firing, message }, { signal, recursionLimit });
      const transcript = (await sessions.get(outcome.sessionId))?.messages ?? [];
      return { ...outcome, messages: transcript.map((entry) => ({ ...entry, content: entry.text })) };
    },
    close,
  };
}

function textOf({ role, content }: NonNullable<InvokeInput["messages"]>[number]): string {
  if (role !== "user" && role !== "human") {
    throw new InvalidInputError(
      `invoke takes only the person's new messages, not one of role '${role}'. The session keeps its own history.`,
    );
  }
  if (typeof content === "string") return content;
  if (Array.isArray(content) && content.every((part) => part.type === "text"))
    return content.map((part) => part.text).join("\n");
  throw new InvalidInputError("A message's content must be text. Hand anything else in through 'attachments'.");
}
