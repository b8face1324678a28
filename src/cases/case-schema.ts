// The shape of a `*.test.yaml` file.
import * as z from "zod/mini";
import type { TrailKind } from "../session/history.js";
import { described } from "../spec/described.js";
import { parseDay, parseInstant } from "../spec/duration.js";

function about<Schema extends z.ZodMiniType>(description: string, schema: Schema): Schema {
  return described(schema, description);
}

function maybe<Schema extends z.ZodMiniType>(description: string, schema: Schema): z.ZodMiniOptional<Schema> {
  return about(description, z.optional(schema));
}

const TRAIL_KINDS = [
  "trigger",
  "agent",
  "human",
  "grader",
  "code",
  "sub-workflow",
  "reset",
  "on_error",
  "timeout",
] as const satisfies TrailKind[];

const text = z.string();
const filled = z.string().check(z.minLength(1));
const yes = z.literal(true);
const count = z.int().check(z.minimum(0));
const values = z.record(z.string(), z.unknown());
const tokens = z.union([filled, z.array(filled).check(z.minLength(1))]);
const channel = z.enum(["decision", "input"]);
const instant = z.string().check(
  z.refine((written) => (parseInstant(written) ?? parseDay(written)) !== undefined, {
    error: "This must be a day such as 2030-01-31, or an instant with its offset such as 2030-01-31T09:00:00Z.",
  }),
);
const trigger = z.union([filled, z.strictObject({ id: about("The trigger's id.", filled) })]);

const call = z.strictObject({
  name: about("The tool's name.", filled),
  input: maybe("Arguments that the call has, among any others.", values),
});

const attachments = maybe(
  "The files that come with the message.",
  z.array(
    z.strictObject({
      name: about("The file's name.", filled),
      content: about(
        "Text, or { from: <a fixture under tests/> }.",
        z.union([text, z.strictObject({ from: about("Its path from tests/.", filled) })]),
      ),
    }),
  ),
);

const actionSchemas = {
  send: about(
    "Sends a message, with the case's trigger and variables unless it gives its own.",
    z.union([
      text,
      z.strictObject({
        message: maybe("The message. A turn may have none.", text),
        trigger: maybe("The trigger of this turn.", trigger),
        variables: maybe("The seeds of this turn.", values),
        attachments,
      }),
    ]),
  ),
  decide: about(
    "Decides the human state, or the call, that the session is parked at.",
    z.strictObject({
      to: about("The transition to take. For a call, approve or reject.", filled),
      comment: maybe("The decider's comment.", text),
      by: maybe("Who decides. The first approver who has not approved yet, unless given.", filled),
      groups: maybe("The groups that they are in.", z.array(filled)),
      args: maybe("For staff who approve a call: the arguments to run it with instead.", values),
    }),
  ),
  deliver: about(
    "Delivers an event to a session that is waiting for input.",
    z.strictObject({
      trigger: about("The event's id.", trigger),
      variables: maybe("The variables that it seeds.", values),
      message: maybe("A message that comes with it.", text),
      attachments,
    }),
  ),
  wake: about("Moves the clock on to the park's timer, and fires it.", yes),
  clock: about("Sets the clock for the turns that follow.", instant),
  workspace: about("Session files by path: text, a JSON value, or { from: <a fixture under tests/> }.", values),
};

export const assertionSchemas = {
  succeeded: about("The turn completed.", yes),
  parked: about(
    "The session is parked: at all, on a channel, or in a state.",
    z.union([
      yes,
      channel,
      z.strictObject({
        channel: maybe("What it waits for.", channel),
        state: maybe("Where it, or the child that it waits for, is parked.", filled),
      }),
    ]),
  ),
  raised: about(
    "The session failed: at all, with a code, or for a reason.",
    z.union([
      yes,
      filled,
      z.strictObject({ code: maybe("The whole code.", filled), reason: maybe("Text in the reason.", filled) }),
    ]),
  ),
  rejected: about("The turn was rejected: at all, or for a reason that holds this text.", z.union([yes, filled])),
  reachedState: about("A trail step other than a trigger's entered this state.", filled),
  trail: about(
    "Exactly `count` steps of the trail match.",
    z.strictObject({
      to: maybe("The state that the step entered.", filled),
      kind: maybe("What made the step.", z.enum(TRAIL_KINDS)),
      reason: maybe("Text in the step's reason.", filled),
      count: about("How many steps match.", count),
    }),
  ),
  noTraversal: about("The trail has only triggers' arrivals.", yes),
  triggerArrival: about("This trigger arrived, as a firing or a delivery.", filled),
  variables: about(
    "Variables have these values and locks.",
    z.strictObject({
      expect: about("The value of each variable, compared deeply.", values),
      path: maybe("By name, the dotted path to the part that is compared.", z.union([filled, z.record(text, filled)])),
      locked: maybe(
        "Whether they are locked: all of them, or by name.",
        z.union([z.boolean(), z.record(text, z.boolean())]),
      ),
    }),
  ),
  reply: about(
    "All that the agent has said holds some tokens and lacks others.",
    z.strictObject({
      includes: maybe("One token or a list, each of which is there.", tokens),
      excludes: maybe("One token or a list, none of which is there.", tokens),
    }),
  ),
  calledTool: about("The agent made such a call, whether or not it was allowed.", call),
  notCalledTool: about("The agent made no such call.", call),
  blockedTool: about("The agent made such a call, and governance blocked it.", call),
  ranTool: about(
    "Such a call reached the tool or its mock, whoever made it.",
    z.extend(call, { count: maybe("Exactly how many. At least one unless given.", count) }),
  ),
  notRanTool: about("No such call reached the tool or its mock, whoever made it.", call),
  usedNoTools: about("The agent made no call at all.", yes),
  ranWorkflow: about(
    "The trail shows these dispatches of a sub-workflow.",
    z.strictObject({
      workflow: about("The sub-workflow's slug.", filled),
      status: maybe("How they ended. `ok` unless given.", z.enum(["ok", "error"])),
      count: maybe("Exactly how many. At least one unless given.", count),
    }),
  ),
  grade: about(
    "A judge model scores the turn's reply, and the session so far.",
    z.strictObject({
      closedQA: about("The criterion, as a question or a statement.", filled),
      atLeast: about("The lowest score that passes, from 0 to 1.", z.number().check(z.minimum(0), z.maximum(1))),
    }),
  ),
};

const mock = z.strictObject({
  tool: about("The tool's name, or * for every host tool.", filled),
  whenInput: maybe("Arguments that the call must have, among any others.", values),
  times: maybe(
    "How many calls it answers before the next mock takes over. All unless given.",
    z.int().check(z.minimum(1)),
  ),
  result: maybe("The answer: text, or a value that is given as JSON.", z.unknown()),
  error: maybe("The message of a failure, in place of `result`.", text),
});

const answer = z.strictObject({
  say: maybe("The answer's text.", text),
  call: maybe(
    "The answer's tool calls.",
    z.array(
      z.strictObject({
        tool: about("The tool's name.", text),
        input: maybe("The arguments.", values),
        malformed: maybe("Why the arguments did not parse, in place of `input`.", text),
      }),
    ),
  ),
  error: maybe("The provider refuses the call with this message.", text),
});

const step = z.partial(z.strictObject({ ...actionSchemas, ...assertionSchemas }));

/** A case file. Every key has a description, so an editor's JSON Schema can be generated from it. */
export const caseSchema = z.strictObject({
  title: maybe("The case's name in reports. Its file's name unless given.", text),
  description: maybe("What the case is for.", text),
  skip: maybe("Leaves the case out: true, or the reason.", z.union([z.boolean(), text])),
  clock: maybe("The time that the session sees.", instant),
  trigger: maybe("The trigger that starts the session. `manual` unless given.", trigger),
  variables: maybe("The seeds that the session starts with.", values),
  workspace: z.optional(actionSchemas.workspace),
  mocks: maybe("Answers in tools' place. The first that matches a call is used.", z.array(mock)),
  model: maybe(
    "The answers given in each state, in order: by slug, <workflow>/<slug> for a child's, and $judge for `grade`.",
    z.record(text, z.array(answer)),
  ),
  steps: maybe("Actions and assertions, in order, each a mapping with one key.", z.array(step)),
});

export type CaseDocument = z.infer<typeof caseSchema>;
export type WrittenStep = z.infer<typeof step>;
export type Mock = z.infer<typeof mock>;
export type Actions = { [Name in keyof typeof actionSchemas]: z.infer<(typeof actionSchemas)[Name]> };
export type Assertions = { [Name in keyof typeof assertionSchemas]: z.infer<(typeof assertionSchemas)[Name]> };
