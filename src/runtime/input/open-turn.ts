// Checks what was sent to a session, and works out the records that open its turn. Nothing is written here.
import { randomBytes } from "node:crypto";
import { quoted } from "../../base/text.js";
import type { Variable } from "../../policy/scope.js";
import { seed } from "../../policy/variables.js";
import { attachmentPath } from "../../session/attachments.js";
import {
  DeliveryRefusedError,
  SessionConflictError,
  StaleDecisionError,
  UnknownSessionTriggerError,
} from "../../session/errors.js";
import type { Attachment, DeliveryInput, Firing, Input, Resumption } from "../../session/input.js";
import { note } from "../../session/moves.js";
import { stateNamed } from "../../session/next-step.js";
import { arrival, changedFacts, decide, expire, notParked, openingNote, parkFor } from "../../session/opening.js";
import type { Entry, Parent, TurnEntry } from "../../session/records.js";
import { exists, openChildCalls, type Session } from "../../session/session.js";
import type { Issue } from "../../session/views.js";
import type { Definition, Trigger } from "../../spec/machine.js";
import { listIssues, signatureIssues } from "../../tools/signature-issues.js";
import type { Host } from "../host.js";
import { definitionOfPark } from "../log/definitions.js";
import { readBlob } from "../log/journal.js";
import { readSession } from "../log/reading.js";
import { filesOf, scopeOf } from "../turn.js";

/** An input and its addressing, as JSON. */
export interface Envelope {
  workflow: string;
  input: Input;
  key?: string;
  recursionLimit?: number;
  /** The parked descendant that a decision or delivery is for. */
  target?: string;
  /** Who is sending. With `onlyOwn`, a session that someone else started refuses them. */
  principal?: string;
  onlyOwn?: boolean;
  parent?: Parent;
}

export type Opening = { entries: Entry[] } | { refused: string; issues: Issue[] };

interface Context {
  host: Host;
  session: Session;
  definition: Definition;
  envelope: Envelope;
}

/** A refused start is a value. Anything else that cannot be taken throws. */
export async function openTurn(context: Context): Promise<Opening> {
  const { session, envelope } = context;
  const { input } = envelope;
  if (input.type !== "firing") return { entries: await resume(context, input) };
  if (!session.pending) return start(context, input);
  if (session.pending.channel === "decision") {
    if (input.message === undefined) {
      throw new SessionConflictError(
        `Session '${session.id}' is waiting for a decision, so it takes only a message. Decide it first, or use another session.`,
      );
    }
    return { entries: [turnEntry(context, "reply"), { type: "message", text: input.message }] };
  }
  const trigger = input.trigger ?? String(session.variables.get("trigger")?.value);
  return { entries: await resume(context, { ...input, type: "delivery", trigger }) };
}

async function start(context: Context, firing: Firing): Promise<Opening> {
  const { host, session, definition, envelope } = context;
  const { machine } = definition;
  // A reply names no trigger, and was meant for a park.
  if (firing.trigger === undefined) throw notParked(session);
  const trigger = machine.triggers.get(firing.trigger);
  if (!trigger) throw new UnknownSessionTriggerError(machine.slug, firing.trigger, machine.triggers.keys());
  if (machine.disabled) {
    const message = `Workflow '${machine.slug}' is disabled, so it starts no new turn. Remove 'disabled' from its workflow.yaml.`;
    return { refused: message, issues: [{ message }] };
  }

  const { values, files, placed } = placeAttachments(session, firing);
  const parent = envelope.parent ?? session.parent;
  const seeded = seed(trigger, session.variables, values);
  const issues = await signatureIssues(trigger.requires, values, {
    now: host.now(),
    files() {
      const scope = scopeOf(host, machine, stateNamed(machine, trigger.entry), "hook", { parent });
      const variables = new Map([...session.variables, ...Object.entries(withTrigger(seeded, trigger.id))]);
      return filesOf(
        { host, readBlob: (hash) => readBlob(host.store, hash) },
        { files, variables },
        scope,
        "read_file",
      );
    },
  });
  if (issues.length > 0) {
    const refused = `The trigger '${trigger.id}' of '${machine.slug}' was refused: ${listIssues(issues)}.`;
    return { refused, issues: issues.map(({ name, message }) => ({ name, message })) };
  }

  const { principal } = envelope;
  const created: Entry[] = exists(session)
    ? []
    : [{ type: "created", uid: newUid(), workflow: machine.slug, parent, principal }];
  return {
    entries: [
      ...created,
      { ...turnEntry(context, "turn"), trigger: { id: trigger.id, entry: trigger.entry } },
      ...placed,
      { type: "variables", set: withTrigger(seeded, trigger.id) },
      arrival(session, machine, trigger, seeded),
      firing.message === undefined ? openingNote(trigger.id, values) : { type: "message", text: firing.message },
    ],
  };
}

async function resume(context: Context, input: Resumption): Promise<Entry[]> {
  const { host, session, definition, envelope } = context;
  const addressed = envelope.target === undefined || envelope.target === session.id;
  const target = addressed ? parkFor(session, input).child?.sessionId : envelope.target;
  if (target !== undefined) return relay(context, target, addressed ? { ...input, seq: undefined } : input);

  if (input.type === "delivery") return deliver(context, input);
  if (input.type === "decision") return [turnEntry(context, "decide"), ...decide(session, definition.machine, input)];
  const { resumeAt, channel } = parkFor(session, input);
  if (resumeAt === undefined || Date.parse(resumeAt) > host.now()) {
    throw new StaleDecisionError(`Session '${session.id}' has no timer that is due.`);
  }
  if (channel === "input") return deliver(context, { type: "delivery", trigger: "timer" });
  return [turnEntry(context, "deliver"), ...expire(session, definition.machine)];
}

/** The descendant is asked first, so that what it would refuse changes nothing above it either. */
async function relay(context: Context, target: string, input: Resumption): Promise<Entry[]> {
  const { host, session } = context;
  const child = await readSession(host, target);
  const envelope = { workflow: child.workflow, input };
  await resume({ host, session: child, definition: await definitionOfPark(host, child), envelope }, input);

  const call = openChildCalls(session).find(({ child }) => `${target}~`.startsWith(`${child.sessionId}~`));
  if (!call || !session.pending) {
    throw new SessionConflictError(
      `Session '${session.id}' has stopped waiting for '${target}'. Look at it again first.`,
    );
  }
  const turn = turnEntry(context, input.type === "decision" ? "decide" : "deliver");
  const trigger = input.type === "delivery" ? { id: input.trigger } : undefined;
  return [{ ...turn, trigger, relay: { callId: call.entry.id, target, input } }];
}

function deliver(context: Context, delivery: DeliveryInput): Entry[] {
  const { session, definition } = context;
  const { machine } = definition;
  const { values, placed } = placeAttachments(session, delivery);
  const owed: Trigger | undefined = machine.triggers.get(session.trigger.id);
  const seeded = seed(owed, session.variables, values);
  const swapped = changedFacts(session, machine, seeded).filter((name) => machine.guardedVariables.has(name));
  if (swapped.length > 0) {
    throw new DeliveryRefusedError(
      `The delivery would change ${quoted(swapped)}, which a guard of session '${session.id}' rests on. Deliver it under another name, or start a new session.`,
    );
  }
  const names = Object.keys(values);
  return [
    ...placed,
    { type: "variables", set: withTrigger(seeded, delivery.trigger) },
    { ...turnEntry(context, "deliver"), trigger: { id: delivery.trigger } },
    note(
      "event",
      `The wait is over: '${delivery.trigger}' arrived${names.length > 0 ? `, setting ${quoted(names)}` : ""}.`,
    ),
    ...(delivery.message === undefined ? [] : [{ type: "message", text: delivery.message } as const]),
  ];
}

function turnEntry({ definition, envelope }: Context, disposition: TurnEntry["disposition"]): TurnEntry {
  const { key, recursionLimit } = envelope;
  return { type: "turn", disposition, definition: definition.snapshot.hash, key, recursionLimit };
}

function withTrigger(seeded: Record<string, Variable>, id: string): Record<string, Variable> {
  return { ...seeded, trigger: { value: id, lock: "host" } };
}

/** Gives each attachment a free path, and makes that path its variable's value. */
function placeAttachments(
  session: Session,
  { variables, attachments = [] }: { variables?: Record<string, unknown>; attachments?: Attachment[] },
): { values: Record<string, unknown>; files: Session["files"]; placed: Entry[] } {
  const values = { ...variables };
  const files = attachments.length > 0 ? new Map(session.files) : session.files;
  const placed = attachments.map(({ variable, name, blob, size }): Entry => {
    const path = attachmentPath(files, name);
    files.set(path, { blob, size });
    values[variable] = path;
    return { type: "file", path, blob, size };
  });
  return { values, files, placed };
}

export function newUid(): string {
  return randomBytes(12).toString("hex");
}
