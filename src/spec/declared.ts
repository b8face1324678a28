// The types that `archmax types` fills in. Until it has, every workflow is untyped.

/** By slug. The file that `archmax types` writes adds a member for each workflow. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be added to from another file.
export interface Workflows {}

type Member<Shape, Name, Otherwise> = Name extends keyof Shape ? Shape[Name] : Otherwise;
type Single<Union, All = Union> = Union extends unknown ? ([All] extends [Union] ? Union : never) : never;

/** The workspace's one workflow, if it has exactly one. */
export type OnlyWorkflow = [Single<keyof Workflows>] extends [never] ? string : Single<keyof Workflows>;

type Triggers<Slug> = Member<Member<Workflows, Slug, never>, "triggers", never>;

export type TriggerOf<Slug> = Slug extends keyof Workflows ? keyof Triggers<Slug> & string : string;

type OfTrigger<Slug, Trigger, Part> = Slug extends keyof Workflows
  ? Member<Member<Triggers<Slug>, Trigger, never>, Part, never>
  : Record<string, unknown>;

/** What a firing gives as `variables`. */
export type InputsOf<Slug, Trigger = "manual"> = OfTrigger<Slug, Trigger, "inputs">;
/** The names that a firing may give under `files`. */
export type FileInputOf<Slug, Trigger = "manual"> = OfTrigger<Slug, Trigger, "files"> & string;
export type ReturnsOf<Slug, Trigger = TriggerOf<Slug>> = OfTrigger<Slug, Trigger, "returns">;

/** A session's variables, as a script is given them. With a trigger, all that it requires is there. */
export type VariablesOf<Slug, Trigger = never> = Slug extends keyof Workflows
  ? [Trigger] extends [never]
    ? Member<Workflows[Slug], "variables", never>
    : OfTrigger<Slug, Trigger, "variables">
  : Record<string, unknown>;

/** Resolves with the result as text. Rejects when the call is blocked or fails. */
export type ScriptTool = (input?: Record<string, unknown>) => Promise<string>;

/** Each tool under its own name and its camelCased one. A name outside the surface is `undefined`. */
export type ScriptTools = Record<string, ScriptTool>;

export type ToolsOf<Slug> = Slug extends keyof Workflows ? Member<Workflows[Slug], "tools", never> : ScriptTools;
