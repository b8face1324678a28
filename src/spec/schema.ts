// The shape of workflow.yaml. Rules that span several fields are in the check-*.ts files.
import * as z from "zod/mini";
import { described } from "./described.js";
import { VARIABLE_NAME } from "./references.js";

export const SLUG = /^[a-z0-9]+(-[a-z0-9]+)*$/;

export const SLUG_RULE = "lower-case letters and digits, joined by single hyphens";

/** Timers hold their delay in 31 bits. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** A key that may be left out, or left empty. */
function optional<Schema extends z.ZodMiniType>(
  schema: Schema,
  description: string,
): z.ZodMiniOptional<z.ZodMiniNullable<Schema>> {
  return described(z.nullish(schema), description);
}

const text = z.string();
const name = text.check(z.minLength(1));
const count = z.int().check(z.minimum(0));
const positive = z.int().check(z.minimum(1));
const milliseconds = positive.check(z.maximum(LONGEST_TIMEOUT_MS));
const slug = text.check(z.regex(SLUG, { error: ({ input }) => `'${input}' is not a slug. Use ${SLUG_RULE}.` }));
const variable = text.check(
  z.regex(VARIABLE_NAME, { error: ({ input }) => `'${input}' is not a variable name. Use snake_case.` }),
);
const scriptIn = (folder: string): z.ZodMiniString<string> =>
  text.check(
    z.regex(new RegExp(`^(\\./)?${folder}/(?!(.*/)?\\.\\./)[^\\\\]+\\.m?js$`), {
      error: `This must be a .js or .mjs file inside ${folder}/, with no '..', such as ${folder}/check.js.`,
    }),
  );

const glob = z.union([text, z.number(), z.boolean()]);
const toolNames = z.union([name, z.array(name).check(z.minLength(1))]);
const bound = z.union([z.number(), text]);
const bounds = z.strictObject({
  minimum: described(z.optional(bound), "Inclusive: a number or a ${{variable}}."),
  maximum: described(z.optional(bound), "Inclusive: a number or a ${{variable}}."),
});
const toolArguments = described(
  z.optional(z.record(text, z.union([glob, z.array(glob), bounds]))),
  "By argument, the globs that it must match, or its minimum and maximum. Each may hold ${{variable}}.",
);
const toolEntry = z.union([
  name,
  z.strictObject({
    tool: described(toolNames, "The tool's name, or a list of names. '*' is every tool, in a denial only."),
    args: toolArguments,
    paths: described(z.optional(z.union([text, z.array(text)])), "Globs for the tool's path arguments."),
    connection: optional(text, "Kept for the host."),
    source: optional(text, "Kept for the host."),
  }),
]);
const tools = z.array(toolEntry);
const skills = z.array(slug);
const mountGrants = z.array(
  z.union([
    name,
    z.strictObject({
      mount: described(name, "The mount's name."),
      access: described(z.optional(z.enum(["read", "read_write"])), "Whether its files may be written."),
    }),
  ]),
);
const mountNames = z.array(name);

const signature = z.array(
  z.union([
    variable,
    z.strictObject({
      name: described(variable, "The variable's name."),
      type: described(
        z.optional(z.enum(["string", "integer", "number", "boolean", "date", "date-time", "object", "array", "file"])),
        "Any value is accepted unless this is given.",
      ),
      description: described(z.optional(text), "What the value means, for whoever supplies or reads it."),
      format: described(z.optional(z.enum(["email", "url", "phone"])), "The form that a string must have."),
      pattern: described(z.optional(text), "Unanchored, with no lookaround or backreference."),
      minLength: described(z.optional(count), "The fewest characters of a string."),
      maxLength: described(z.optional(count), "The most characters of a string."),
      enum: described(z.optional(z.array(text).check(z.minLength(1))), "The strings that are accepted."),
      content: described(z.optional(z.enum(["text", "markdown", "html"])), "A label only."),
      minimum: described(z.optional(bound), "Inclusive. For dates, also today or now."),
      maximum: described(z.optional(bound), "Inclusive. For dates, also today or now."),
      minItems: described(z.optional(count), "The fewest items of an array."),
      maxItems: described(z.optional(count), "The most items of an array."),
      accept: described(z.optional(z.array(name).check(z.minLength(1))), "File extensions."),
      maxSize: described(z.optional(bound), "Bytes, or a size like 10KB or 10MB."),
      schema: described(z.optional(z.record(text, z.unknown())), "A JSON Schema for an object or an array."),
    }),
  ]),
);

export const triggerSchema = z.looseObject({
  description: optional(text, "What the trigger does, for its callers. The session's own agent never reads it."),
  requires: optional(signature, "The variables that a firing must supply."),
  accepts: optional(signature, "The variables that a firing may supply. No model or script can set one."),
  returns: optional(signature, "The variables that the session must have set when it completes."),
  session: optional(text, "A dotted path into the firing's variables that gives the session id."),
  message: optional(
    z.union([text, z.literal(false)]),
    "A dotted path to the firing's words, for a webhook or another host; or false, if it has none.",
  ),
  connection: optional(name, "The entry of the config's connections that verifies this trigger's webhook."),
  joins: optional(z.array(name), "The callers whose sessions this trigger's webhook or schedule may continue."),
  schedule: optional(name, "A cron expression. The server fires the trigger at each tick."),
  timezone: optional(name, "The IANA time zone of the schedule, and of the time that the agent is told."),
});

const hook = z.strictObject({
  script: described(z.optional(scriptIn("hooks")), "The hook's file, inside hooks/."),
  max_iterations: optional(count, "How often in one visit the hook may send the agent back. Default 0."),
  rubric: described(z.optional(z.unknown()), "Not supported: write a grader state."),
});
const hooks = z.union([hook, z.array(hook)]);

const transition = z.strictObject({
  to: described(name, "The state that this edge leads to."),
  description: optional(text, "When to take it. Required into a grader or code state, unless it leaves a code state."),
  type: optional(z.enum(["approve", "reject", "refine", "none"]), "What the edge means to a person who decides."),
});

const modelOptions = z.strictObject({
  reasoningEffort: described(
    z.optional(z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"])),
    "How much the model thinks before it answers. Not every model has every level.",
  ),
  temperature: described(z.optional(z.number().check(z.minimum(0))), "The sampling temperature."),
  maxTokens: described(z.optional(positive), "The most output tokens in one answer."),
  parallelToolCalls: described(z.optional(z.boolean()), "Whether one answer may hold several calls."),
  providerOptions: described(
    z.optional(z.record(text, z.unknown())),
    "Handed to an AI SDK model, by provider name, or merged into the body that an endpoint is sent.",
  ),
});

const state = z.strictObject({
  type: optional(z.enum(["agent", "human", "grader", "code"]), "Who acts in this state. Default agent."),
  title: optional(text, "A label for people. Never in a prompt."),
  summary: optional(text, "A sentence for people. Never in a prompt."),
  metadata: described(z.optional(z.unknown()), "Host data. Never in a prompt."),
  instructions: optional(text, "The agent's task, the grader's criteria, or what the person must decide."),
  model: optional(name, "The model id to use while this state is active."),
  modelOptions: optional(modelOptions, "Each outranks the same option in settings.modelOptions."),
  triggers: optional(z.record(name, z.nullable(triggerSchema)), "By id, the triggers that start a session here."),
  transitions: optional(z.array(transition), "The edges out. A state with none is terminal."),
  requires: optional(z.array(variable), "Variables that must be set before an advance out is accepted."),
  locks: optional(z.array(variable), "Variables that only this state may write."),
  tools: optional(
    z.strictObject({
      allow: optional(tools, "Granted in this state."),
      forbid: optional(tools, "Denied in this state."),
    }),
    "The tools granted and denied here. A denial beats every grant.",
  ),
  skills: optional(
    z.strictObject({
      allow: optional(skills, "Enabled in this state."),
      forbid: optional(skills, "Denied in this state."),
    }),
    "The skills enabled and denied here.",
  ),
  mounts: optional(
    z.strictObject({
      allow: optional(mountGrants, "Enabled in this state."),
      forbid: optional(mountNames, "Denied in this state."),
    }),
    "The host mounts enabled and denied here.",
  ),
  budget: optional(
    z.strictObject({
      maxTurns: optional(positive, "Model calls in one visit."),
      timeoutMs: optional(milliseconds, "For each model call, or for a grader's whole run."),
      maxParks: optional(count, "Waits in one visit."),
    }),
    "Spending any of these fails the state.",
  ),
  on_error: optional(name, "The state that a failure of this one leads to."),
  script: optional(scriptIn("scripts"), "A code state's script."),
  evidence: optional(z.array(name), "Files that a human state always shows to the person who decides."),
  approvers: described(z.optional(z.array(name)), "Who may decide a human state. Anyone, unless given."),
  timeout: optional(
    z.strictObject({ after: described(name, "Like 30m, 12h or 2d."), to: described(name, "The state to go to.") }),
    "Where a human state goes when nobody has decided in time.",
  ),
  before: optional(hooks, "Hooks that run on entry, and may veto it."),
  after: optional(hooks, "Hooks that run on an advance out, or when a terminal state finishes."),
});

const milestone = z.union([
  name,
  z.strictObject({
    state: described(name, "The state that must have been left."),
    to: described(z.optional(name), "Where the edge leads. Unless given, a human state's approve edge, or else any."),
  }),
]);
const guarantee = z.strictObject({
  tool: described(z.optional(name), "The tool that must not be called early."),
  state: described(z.optional(name), "The state that must not be entered early."),
  after: described(
    z.union([milestone, z.array(milestone).check(z.minLength(1))]),
    "A state that must have been left by one of its edges, one such edge, or a list of those.",
  ),
  calls: described(
    z.optional(z.union([positive, z.literal("unlimited")])),
    "How many calls by a model, or runs of a script, one decision at a human state admits. Default 1.",
  ),
});

const limit = z.strictObject({
  calls: described(z.optional(positive), "The most calls."),
  sum: described(
    z.optional(z.record(name, z.number().check(z.positive()))),
    "By argument, the most that its values may add up to.",
  ),
  per: described(z.optional(z.array(name)), "The arguments whose values tell counts apart."),
  across: described(
    z.optional(z.enum(["session", "sessions"])),
    "One session with its children and forks (the default), or the whole workflow.",
  ),
  within: described(z.optional(name), "A sliding window, like 24h. For ever, unless given."),
});
const confirm = z.union([
  z.literal("user"),
  z.strictObject({
    by: described(z.array(name).check(z.minLength(1)), "The names and groups that may approve."),
    approvals: described(z.optional(positive), "How many different people must approve. Default 1."),
    timeout: described(z.optional(name), "When the call is blocked if nobody has decided, like 2d."),
  }),
]);
const rule = z.strictObject({
  tool: described(toolNames, "The tool's name, or a list of names."),
  args: toolArguments,
  check: described(z.optional(scriptIn("checks")), "A script inside checks/ that admits or vetoes the call."),
  limit: described(z.optional(limit), "How many such calls there may be, or what they may add up to."),
  confirm: described(z.optional(confirm), "Who must say yes to the call: 'user', or { by: [names or groups] }."),
});

export const workflowSchema = z.strictObject({
  title: optional(text, "The workflow's label."),
  instructions: optional(text, "Standing direction, sent on every call of the agent's model."),
  disabled: described(z.optional(z.unknown()), "Anything but false refuses new turns. Parked sessions still resume."),
  runtime: optional(
    z.strictObject({
      engine: described(z.optional(z.literal("archmax-harness")), "The format's name."),
      version: described(z.optional(z.literal(["3", "2", 3, 2])), "The format's version."),
    }),
    "The format that the file is written in.",
  ),
  settings: optional(
    z.strictObject({
      model: optional(name, "The model id for every state that names none."),
      fallbackModels: optional(z.array(name), "Model ids to try in order, once retries are spent."),
      modelOptions: optional(modelOptions, "Sent with every call of the agent's and the graders' models."),
      timezone: optional(name, "The IANA time zone in which the agent is told the time. UTC unless given."),
      timeoutMs: optional(milliseconds, "How long a script may run. Default 15000."),
      memoryLimitBytes: optional(positive, "A script's memory. Default 64 MiB."),
      maxPtcCalls: optional(count, "A script's tool calls. Default 256."),
      maxResultChars: optional(positive, "The largest result that a script may receive. Default 4000000."),
      confirm: optional(
        z.strictObject({
          yes: described(z.optional(z.array(name).check(z.minLength(1))), "The answers that approve. Default yes."),
          prompt: described(z.optional(name), "How to answer, shown after the call's summary."),
        }),
        "How the user is asked to confirm a call.",
      ),
      prompt_cache: optional(
        z.strictObject({
          enabled: described(z.optional(z.boolean()), "Whether the markers are sent."),
          ttl: described(z.optional(z.enum(["5m", "1h"])), "How long the provider keeps a cached prompt."),
        }),
        "Cache markers for Claude models.",
      ),
    }),
    "Models, and the limits of the sandbox.",
  ),
  budget: optional(
    z.strictObject({
      maxModelCalls: described(z.optional(positive), "Calls of any model."),
      maxTokens: described(z.optional(positive), "Input and output tokens together."),
      maxCostUsd: described(z.optional(z.number().check(z.positive())), "The cost of its model calls, in US dollars."),
    }),
    "A hard limit on a whole session, with its graders, summaries and children.",
  ),
  tools: optional(
    z.strictObject({
      allow_always: described(z.optional(tools), "Granted in every state, in place of the default tools."),
      forbid_always: optional(tools, "Denied in every state, hook and sub-workflow."),
    }),
    "The workflow-wide tool lists.",
  ),
  skills: optional(
    z.strictObject({
      allow_always: optional(skills, "Enabled in every state."),
      forbid_always: optional(skills, "Denied in every state, hook and sub-workflow."),
    }),
    "The workflow-wide skill lists.",
  ),
  mounts: optional(
    z.strictObject({
      allow_always: optional(mountGrants, "Enabled in every state."),
      forbid_always: optional(mountNames, "Denied in every state, hook and sub-workflow."),
    }),
    "The workflow-wide mount lists.",
  ),
  rules: optional(z.array(rule), "Checks, limits and confirmations that bind a call wherever it is made."),
  guarantees: optional(z.array(guarantee), "Rules of order, proved before the workflow may run."),
  tests: optional(
    z.strictObject({
      maxConcurrency: optional(positive, "How many cases run at once."),
      caseTimeoutMs: optional(milliseconds, "Default 120000."),
      realTools: optional(z.array(name), "Host tools that a case may really run, though they are not readOnly."),
      judge: optional(
        z.strictObject({
          model: described(z.optional(name), "The judge's model id."),
          modelOptions: described(z.optional(modelOptions), "Sent with each of its calls."),
        }),
        "The model that scores a grade assertion.",
      ),
    }),
    "How this workflow's cases run.",
  ),
  metadata: described(z.optional(z.unknown()), "Host data. Never in a prompt."),
  states: described(z.record(slug, z.nullable(state)), "The states, by slug."),
});

export type WorkflowDocument = z.output<typeof workflowSchema>;
export type StateDocument = z.output<typeof state>;
export type RuleDocument = z.output<typeof rule>;
export type TriggerDocument = z.output<typeof triggerSchema>;
