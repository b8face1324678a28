// A workflow as TypeScript sees it once `archmax types` has declared it. At run time it is the same object.
import type { Outcome } from "../session/views.js";
import type { FileInputOf, InputsOf, ReturnsOf, TriggerOf, VariablesOf, Workflows } from "../spec/declared.js";
import type { InputFile, SendInput, SendOptions, TurnInput } from "./inputs.js";
import type { Workflow } from "./workflow.js";

export type OutcomeOf<Slug, Trigger = TriggerOf<Slug>> = Omit<Outcome, "returns" | "variables"> & {
  returns?: ReturnsOf<Slug, Trigger>;
  variables: {
    [Name in keyof VariablesOf<Slug>]: { value: Exclude<VariablesOf<Slug>[Name], undefined>; locked: boolean };
  } & Outcome["variables"];
};

export type FiringOf<Slug, Trigger> = Omit<TurnInput, "trigger" | "variables" | "files"> & {
  trigger?: Trigger | { id: Trigger };
  /** It may be left out for a session that is parked. */
  variables?: InputsOf<Slug, Trigger>;
  files?: [FileInputOf<Slug, Trigger>] extends [never] ? never : Partial<Record<FileInputOf<Slug, Trigger>, InputFile>>;
};

type DefaultTrigger<Slug> = "manual" extends TriggerOf<Slug> ? "manual" & TriggerOf<Slug> : TriggerOf<Slug>;
type Sent<Slug, Trigger> =
  FiringOf<Slug, Trigger> | Extract<SendInput, { decision: unknown } | { delivery: unknown } | { retry: true }>;
type Continuing = "decide" | "deliver" | "reply" | "retry" | "wake";

type DeclaredWorkflow<Slug> = Omit<Workflow, "send" | "enqueue" | Continuing> & {
  send<Trigger extends TriggerOf<Slug> = DefaultTrigger<Slug>>(
    sessionId: string | undefined,
    input: Sent<Slug, Trigger>,
    options?: SendOptions,
  ): Promise<OutcomeOf<Slug, Trigger>>;
  enqueue<Trigger extends TriggerOf<Slug> = DefaultTrigger<Slug>>(
    sessionId: string | undefined,
    input: Sent<Slug, Trigger>,
    options?: SendOptions,
  ): ReturnType<Workflow["enqueue"]>;
} & { [Name in Continuing]: (...args: Parameters<Workflow[Name]>) => Promise<OutcomeOf<Slug>> };

export type WorkflowOf<Slug> = Slug extends keyof Workflows ? DeclaredWorkflow<Slug> : Workflow;
