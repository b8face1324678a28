// Turns a stored session into a case that runs it again with no endpoint and no host tool.
import { isUtf8 } from "node:buffer";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { InvalidInputError } from "../base/errors.js";
import { readBlob } from "../runtime/log/journal.js";
import type { Runtime } from "../sdk/runtime.js";
import { type LoggedSession, readLogged } from "../sdk/session-export.js";
import { baseName } from "../session/attachments.js";
import type { TrailStep } from "../session/history.js";
import type { Ending } from "../session/records.js";
import type { CaseDocument, WrittenStep } from "./case-schema.js";
import { literally } from "./match.js";
import { mocksOf } from "./recorded-mocks.js";
import { callsOf, outsideCalls, type RecordedTurn, turnsOf } from "./recorded-turns.js";
import { answersOf } from "./session-replay.js";
import { caseDocument, checkCaseSize, textOf } from "./yaml-text.js";

export interface WrittenCase {
  workflow: string;
  /** Relative to the workspace, as are the fixtures. */
  file: string;
  fixtures: string[];
}

/** A case that is not on disk. Its paths are relative to the workflow's `tests/` folder. */
export interface SessionCase {
  workflow: string;
  path: string;
  text: string;
  fixtures: ReadonlyMap<string, Uint8Array>;
}

const INLINE_FILE_BYTES = 4_000;
const NAME_CHARS = 60;

/** Writes `tests/<name>.test.yaml`, and never over a file. `name` comes from the session's id unless given. */
export async function writeCase(runtime: Runtime, sessionId: string, name?: string): Promise<WrittenCase> {
  const { workflow, path, text, fixtures } = await caseOf(runtime, sessionId, name);
  const folder = `workflows/${workflow}/tests`;
  const file = `${folder}/${path}`;
  const beside = Array.from(fixtures, ([path, bytes]) => [`${folder}/${path}`, bytes] as const);
  writeNew(runtime.options.rootDir, [[file, text], ...beside]);
  return { workflow, file, fixtures: beside.map(([path]) => path) };
}

export async function caseOf(runtime: Runtime, sessionId: string, name?: string): Promise<SessionCase> {
  const session = await readLogged(runtime.store, sessionId);
  checkReplayable(session);
  if (name !== undefined && fileName(name) !== name) {
    throw new InvalidInputError(
      `'${name}' cannot name a case. Use letters, digits and dashes, as in '${fileName(name)}'.`,
    );
  }
  const stem = name ?? fileName(`session-${sessionId}`);
  const fixtures = new Map<string, Uint8Array>();

  async function contentOf(path: string, blob: string): Promise<string | { from: string }> {
    const bytes = await readBlob(runtime.store, blob);
    if (bytes.length <= INLINE_FILE_BYTES && isUtf8(bytes)) return Buffer.from(bytes).toString();
    const from = `fixtures/${stem}/${blob.slice(0, 8)}-${fileName(path.slice(-NAME_CHARS))}.fixture`;
    fixtures.set(from, bytes);
    return { from };
  }

  async function workspaceOf({ files }: RecordedTurn): Promise<CaseDocument["workspace"]> {
    const entries: [string, unknown][] = [];
    for (const [path, blob] of files) entries.push([path, await contentOf(path, blob)]);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  async function withAttachments(action: WrittenStep, { attached }: RecordedTurn): Promise<WrittenStep> {
    if (attached.size === 0) return action;
    const attachments = [];
    for (const [path, blob] of attached)
      attachments.push({ name: baseName(path), content: await contentOf(path, blob) });
    const { send, deliver } = action;
    if (deliver) return { deliver: { ...deliver, attachments } };
    return { send: { ...(typeof send === "object" ? send : { message: send }), attachments } };
  }

  const document: CaseDocument = {
    title: session.title ?? `Session ${sessionId}`,
    description: `Replays session ${sessionId} of ${session.createdAt}.`,
  };
  const steps: WrittenStep[] = [];
  let firstTrigger: unknown;
  for (const turn of turnsOf(session, outsideCalls(runtime))) {
    const [clock, workspace] = [new Date(turn.at).toISOString(), await workspaceOf(turn)];
    const { send } = turn.action;
    if (steps.length === 0 && typeof send === "object") {
      Object.assign(document, { clock, trigger: { id: send.trigger }, variables: send.variables, workspace });
      firstTrigger = send.trigger;
      steps.push(await withAttachments({ send: send.message ?? "" }, turn));
    } else {
      const plain = typeof send === "object" && !send.variables && !document.variables && send.trigger === firstTrigger;
      const action = await withAttachments(plain ? { send: send.message ?? "" } : turn.action, turn);
      steps.push({ clock }, ...(workspace ? [{ workspace }] : []), action);
    }
    if (turn.ending) steps.push(endingAssertion(turn.ending));
  }
  document.mocks = mocksOf(await callsOf(runtime, session));
  const whole = { ...document, model: answersOf(session), steps: [...steps, ...trailAssertions(session.trail)] };
  const text = textOf(caseDocument(whole));
  checkCaseSize(text);
  return { workflow: session.workflow, path: `${stem}.test.yaml`, text, fixtures };
}

function checkReplayable({ sessionId, parentSessionId, status, trail }: LoggedSession): void {
  if (parentSessionId !== undefined) {
    const [topLevel] = sessionId.split("~");
    throw new InvalidInputError(`Session '${sessionId}' is a child. Write the case from '${topLevel}', which runs it.`);
  }
  if (status === "running") {
    throw new InvalidInputError(`Session '${sessionId}' is in mid-turn. Let it end, or resume it, and try again.`);
  }
  if (trail.length === 0) throw new InvalidInputError(`Session '${sessionId}' has had no turn to make a case of.`);
}

function endingAssertion(ending: Ending): WrittenStep {
  switch (ending.kind) {
    case "completed":
      return { succeeded: true };
    case "parked":
      return { parked: { channel: ending.pending.channel, state: ending.pending.state } };
    case "failed":
      return { raised: String(literally(ending.code)) };
    case "rejected":
      return { rejected: true };
  }
}

/** Each kind of step with its count, and then the total, so that a step more fails too. Reasons may hold ids and times. */
function trailAssertions(trail: readonly TrailStep[]): WrittenStep[] {
  const counted = new Map<string, { step: TrailStep; count: number }>();
  for (const step of trail) {
    const key = JSON.stringify([step.workflow ?? step.to, step.kind, step.status]);
    counted.set(key, { step, count: (counted.get(key)?.count ?? 0) + 1 });
  }
  const each = Array.from(counted.values(), ({ step: { to, kind, workflow, status }, count }) =>
    workflow === undefined ? { trail: { to, kind, count } } : { ranWorkflow: { workflow, status, count } },
  );
  return [...each, { trail: { count: trail.length } }];
}

function writeNew(rootDir: string, files: (readonly [path: string, content: string | Uint8Array])[]): void {
  const [taken] = files.find(([path]) => existsSync(join(rootDir, path))) ?? [];
  if (taken) throw new InvalidInputError(`${taken} is there already. Give the case another name with --name.`);
  for (const [path, content] of files) {
    mkdirSync(dirname(join(rootDir, path)), { recursive: true });
    writeFileSync(join(rootDir, path), content, { flag: "wx" });
  }
}

function fileName(text: string): string {
  return (
    text
      .replace(/[^\w]+/g, "-")
      .slice(0, NAME_CHARS)
      .replace(/^-|-$/g, "") || "case"
  );
}
