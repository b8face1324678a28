// What a stored session was sent, and what it was answered by tools, turn by turn.

import { objectIn } from "../model/json.js";
import { offloadPath } from "../runtime/calls/results.js";
import { readBlob } from "../runtime/log/journal.js";
import type { Runtime } from "../sdk/runtime.js";
import type { LoggedSession } from "../sdk/session-export.js";
import { withFacts } from "../session/approvals.js";
import { SENDER } from "../session/deciders.js";
import type { Ending, Relay, ResultEntry, SessionRecord, TurnEntry } from "../session/records.js";
import type { CallProgress, Session } from "../session/session.js";
import { FILE_TOOLS } from "../spec/tool-names.js";
import type { Actions } from "./case-schema.js";
import { isHostTool } from "./mocks.js";
import type { RecordedCall } from "./recorded-mocks.js";
import { momentsOf } from "./session-replay.js";

export interface RecordedTurn {
  at: number;
  /** What was seeded or handed in before it, and what its mocked tools wrote: each path's blob. */
  files: Map<string, string>;
  /** The files that came with its message and set no variable, by path as well. */
  attached: Map<string, string>;
  action: Partial<Actions>;
  ending?: Ending;
}

const PATH_ARGUMENTS = ["path", "file_path", "source", "destination"];

export function turnsOf(exported: LoggedSession, isOutside: (call: CallProgress) => boolean): RecordedTurn[] {
  const turns: RecordedTurn[] = [];
  let step: SessionRecord[] = [];
  let seeded = new Map<string, string>();
  let written: [path: string, blob: string][] = [];
  for (const { session, record } of momentsOf(exported)) {
    if (session.id !== exported.sessionId) continue;
    const turn = turns.at(-1);
    const running = turn && !turn.ending ? turn : undefined;
    if (record.type === "file" && record.blob !== null) {
      if (running) written.push([record.path, record.blob]);
      else seeded.set(record.path, record.blob);
    } else if (record.type === "result") {
      const call = session.work.calls.get(record.id);
      const own = call && isOutside(call) ? written.filter(([path]) => path !== offloadPath(record.id)) : [];
      for (const [path, blob] of own) running?.files.set(path, blob);
      written = [];
    } else if (record.type === "end" && running) {
      running.ending = withFacts(session, record.ending);
    }
    if (record.type !== "step") {
      step.push(record);
      continue;
    }
    const opening = step.find((entry) => entry.type === "turn");
    // A case has no outages, so a retry is the rest of the turn before.
    if (opening?.disposition === "retry" && turn) turn.ending = undefined;
    else if (opening) {
      const attached = attachedIn(step, session);
      for (const path of attached.keys()) seeded.delete(path);
      turns.push({
        at: session.updatedAt,
        files: seeded,
        attached,
        action: withGroup(actionOf(opening, step, session), turn?.ending),
      });
      seeded = new Map();
    }
    step = [];
  }
  return turns;
}

function attachedIn(step: SessionRecord[], { variables }: Session): Map<string, string> {
  const named = new Set([...variables.values()].map(({ value }) => value));
  const files = step.find((record) => record.type === "message")?.files ?? [];
  return new Map(files.filter(({ path }) => !named.has(path)).map(({ path, blob }) => [path, blob]));
}

/** The log does not keep a decider's groups. One who was not listed by name was in a listed group, and any will do. */
function withGroup(action: Partial<Actions>, before: Ending | undefined): Partial<Actions> {
  const { decide } = action;
  if (decide?.by === undefined || before?.kind !== "parked" || before.pending.channel !== "decision") return action;
  const { approvers } = before.pending;
  if (approvers.length === 0 || approvers.includes(decide.by)) return action;
  const groups = approvers.filter((name) => name !== SENDER).slice(0, 1);
  return { decide: groups.length > 0 ? { ...decide, groups } : { ...decide, by: SENDER } };
}

/** `step` is the one that opened the turn, and `session` is as it stood after it. */
function actionOf(
  { disposition, trigger, relay }: TurnEntry,
  step: SessionRecord[],
  session: Session,
): Partial<Actions> {
  const message = step.find((record) => record.type === "message")?.text;
  if (relay) return message === undefined ? resumption(relay.input) : { send: message };
  const answer = step.find((record) => record.type === "confirmation");
  if (answer && disposition === "decide" && message === undefined) {
    const { comment, by, args } = answer;
    return { decide: { to: answer.answer === "approved" ? "approve" : "reject", comment, by, args } };
  }
  const move = step.find((record) => record.type === "move");
  if (disposition === "reply") return { send: message };
  if (disposition === "decide" && move) return { decide: { to: move.to, comment: move.reason, by: move.by } };
  if (!trigger) return message === undefined ? { wake: true } : { send: message };

  // The log leaves out a seed that repeats a locked value, which the trigger's `requires` may need all the same.
  const held = disposition === "turn" ? [...session.variables].filter(([, { lock }]) => lock === "host") : [];
  const set = step.flatMap((record) => (record.type === "variables" ? Object.entries(record.set) : []));
  const seeds = [...held, ...set].filter(([name]) => name !== "trigger").map(([name, { value }]) => [name, value]);
  const sent = { trigger: trigger.id, message, variables: seeds.length > 0 ? Object.fromEntries(seeds) : undefined };
  return disposition === "turn" ? { send: sent } : { deliver: sent };
}

function resumption(input: Relay["input"]): Partial<Actions> {
  if (input.type === "expiry") return { wake: true };
  if (input.type === "decision")
    return { decide: { to: input.target, comment: input.comment, by: input.by, args: input.args } };
  if (input.trigger === undefined) return { send: input.message };
  return {
    [input.type === "firing" ? "send" : "deliver"]: {
      trigger: input.trigger,
      message: input.message,
      variables: input.variables,
    },
  };
}

/** Tells the calls that reached past the session: a host tool's, and a file tool's in a host's mount. */
export function outsideCalls({ options }: Runtime): (call: CallProgress) => boolean {
  const mounts = Object.keys(options.workspace?.mounts ?? {}).map((name) => `${name.replace(/^\/|\/$/g, "")}/`);
  const isMounted = (path: unknown): boolean => mounts.some((mount) => `${path}/`.startsWith(mount));
  return (call) =>
    isHostTool(call.tool) ||
    (FILE_TOOLS.includes(call.tool) && PATH_ARGUMENTS.some((name) => isMounted(inputOf(call)[name])));
}

/** The outside calls of a session and its children that were allowed and answered. */
export async function callsOf(runtime: Runtime, exported: LoggedSession): Promise<RecordedCall[]> {
  const isOutside = outsideCalls(runtime);
  const text = async (blob: string): Promise<string> => Buffer.from(await readBlob(runtime.store, blob)).toString();
  const made = new Map<CallProgress, RecordedCall | undefined>();

  async function answerOf(session: Session, call: CallProgress, result: ResultEntry): Promise<RecordedCall["answer"]> {
    const offloaded = session.files.get(offloadPath(result.id))?.blob;
    const stored = result.blob === undefined ? (result.text ?? "") : String(JSON.parse(await text(result.blob)));
    const whole = offloaded === undefined ? stored : await text(offloaded);
    if (!result.error) return { result: whole };
    return { error: call.entry.made ? whole : whole.replace(/^Error: /, "") };
  }

  let lastCall: { session: Session; id: string } | undefined;
  for (const { session, record } of momentsOf(exported)) {
    // Results come in the order that they finished, so each call takes its place when it is made.
    const justMade = lastCall?.session.work.calls.get(lastCall.id);
    if (justMade) made.set(justMade, undefined);
    lastCall = record.type === "call" && !record.blocked ? { session, id: record.id } : undefined;

    const call = record.type === "result" ? session.work.calls.get(record.id) : undefined;
    if (record.type !== "result" || record.blocked || !call || !made.has(call) || !isOutside(call)) continue;
    made.set(call, { tool: call.tool, input: inputOf(call), answer: await answerOf(session, call, record) });
  }
  return [...made.values()].filter((call) => call !== undefined);
}

function inputOf({ entry, args }: CallProgress): Record<string, unknown> {
  return entry.input ?? objectIn(args);
}
