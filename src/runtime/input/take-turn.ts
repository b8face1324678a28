// Getting an input to a session: in order, once, and after whatever was interrupted or queued before it.
import { ArchmaxError, messageOf } from "../../base/errors.js";
import { ModelError, ModelNotConfiguredError } from "../../model/errors.js";
import { SessionConflictError, UnknownSessionError } from "../../session/errors.js";
import { fold } from "../../session/fold.js";
import type { Entry } from "../../session/records.js";
import { exists, isRunning, type Session } from "../../session/session.js";
import type { Issue, Outcome } from "../../session/views.js";
import { WorkflowLoadError } from "../../spec/diagnostics.js";
import type { Definition } from "../../spec/machine.js";
import { StoreError } from "../../store/errors.js";
import type { Blob } from "../../store/port.js";
import { reportsOfChildren } from "../budget.js";
import { eraseFamily } from "../care/removal.js";
import { SessionOwnershipError, TurnCancelledError, withOutcome } from "../errors.js";
import type { Host } from "../host.js";
import { definitionOfPark, definitionOfTurn, outcomeNow } from "../log/definitions.js";
import type { Journal } from "../log/journal.js";
import { readRecords } from "../log/session-cache.js";
import { runTurn, STEP } from "../loop/loop.js";
import { Turn, type TurnOptions } from "../turn.js";
import { type Envelope, openTurn } from "./open-turn.js";
import { canStart, endUnstarted } from "./queued.js";

/** A turn that has ended, and what it threw if it did. */
export interface Settled {
  outcome: Outcome;
  thrown?: { error: unknown };
}

interface TakeOptions extends TurnOptions {
  /** The bytes of the input's attachments, unless the store has them. */
  blobs?: readonly Blob[];
  /** The definition that a child starts under: the one in its caller's. */
  definition?: Definition;
  queuedAs?: string;
}

/** Finishes an interrupted turn, then runs the firings that were queued. Gives the last of those turns, if any. */
export async function catchUp(journal: Journal, options: TurnOptions): Promise<Settled | undefined> {
  const { host, session, claim } = journal;
  let last: Settled | undefined;
  if (isRunning(session)) {
    const reports = await reportsOfChildren(host, session);
    if (reports.length > 0) journal.record(reports);
    const turn = new Turn(journal, await definitionOfTurn(host, session), options);
    const thrown = await runTurn(turn);
    last = { outcome: { ...outcomeNow(session, turn.definition), disposition: "resume" }, thrown };
    await journal.flush();
  }
  for (const { id, body } of claim.queued) {
    if (journal.signal.aborted) break;
    last = (await takeQueued(journal, id, body as Envelope, options)) ?? last;
  }
  return last;
}

/** Its sender has long been answered, so a refusal is written into the log. One that can be cured stays queued. */
async function takeQueued(
  journal: Journal,
  id: string,
  envelope: Envelope,
  options: TurnOptions,
): Promise<Settled | undefined> {
  let settled: Settled | undefined;
  let refusal: string | undefined;
  try {
    settled = await take(journal, envelope, { ...options, queuedAs: id });
    refusal = settled.outcome.issues && settled.outcome.rejected;
  } catch (error) {
    if (!(error instanceof ArchmaxError) || error instanceof WorkflowLoadError || error instanceof StoreError)
      throw error;
    refusal = messageOf(error);
  }
  if (refusal !== undefined) {
    if (exists(journal.session)) journal.record([{ type: "refused", reason: refusal }]);
    else if (canStart(envelope)) endUnstarted(journal, envelope, { kind: "rejected", reason: refusal });
    else journal.host.emit(journal.session, { type: "warning", message: refusal });
  }
  journal.dequeue(id);
  await journal.flush();
  return settled;
}

/** Opens a turn with the input and runs it. The session must not be running. */
export async function take(journal: Journal, envelope: Envelope, options: TakeOptions): Promise<Settled> {
  const { host, session } = journal;
  journal.throwIfHalted();
  if (journal.signal.aborted) throw new TurnCancelledError({ cause: journal.signal.reason });
  const checked = await check(host, session, envelope, options.definition);
  if ("outcome" in checked) return checked;

  const { definition, entries } = checked;
  if (options.queuedAs === undefined) requireModel(host, session, definition, entries);
  else journal.dequeue(options.queuedAs);
  if (definition.snapshot.hash !== session.turn.definition) journal.attach(definition.snapshot);
  for (const { blob } of ("attachments" in envelope.input && envelope.input.attachments) || []) {
    journal.attach(options.blobs?.find(({ hash }) => hash === blob) ?? { hash: blob });
  }
  const isNew = !exists(session);
  journal.record([...entries, STEP]);

  const turn = new Turn(journal, definition, options);
  const thrown = await runTurn(turn);
  const outcome = outcomeNow(session, definition);
  const retractable = isNew && !session.parent && options.queuedAs === undefined;
  if (retractable && !turn.acted && session.spent.modelCalls === 0 && lacksEndpoint(thrown?.error)) {
    // Nothing has happened, so the same command can simply be given again once the endpoint is there.
    await eraseFamily(journal);
  }
  return { outcome, thrown };
}

/** The records that would open the turn; or the outcome, if the input is a repeat or a refused start. */
export async function check(
  host: Host,
  session: Session,
  envelope: Envelope,
  given?: Definition,
): Promise<{ definition: Definition; entries: Entry[] } | Settled> {
  checkAddress(session, envelope);
  const firstEnded = envelope.key === undefined ? undefined : session.keys.get(envelope.key);
  if (firstEnded !== undefined) {
    const first = fold(session.id, (await readRecords(host.store, session.id)).slice(0, firstEnded));
    return { outcome: outcomeNow(first, await definitionOfTurn(host, first)) };
  }

  const resumes = session.pending !== undefined || envelope.input.type !== "firing";
  const definition = given ?? (await (resumes ? definitionOfPark(host, session) : host.definition(envelope.workflow)));
  try {
    const opening = await openTurn({ host, session, definition, envelope });
    if ("entries" in opening) return { definition, entries: opening.entries };
    return { outcome: refusal(session, definition, envelope, opening.refused, opening.issues) };
  } catch (error) {
    throw error instanceof ArchmaxError ? refused(error, session, definition, envelope) : error;
  }
}

/** `queued` is the input next in line. If the session does not exist yet, that one is about to create it. */
export function checkAddress(session: Session, envelope: Envelope, queued?: Envelope): void {
  const { workflow, principal, onlyOwn } = envelope;
  const owner = exists(session) ? session : queued;
  if (!owner) {
    if (!canStart(envelope)) throw new UnknownSessionError(session.id);
    return;
  }
  if (onlyOwn && owner.principal !== principal) throw new SessionOwnershipError(session.id);
  if (owner.workflow !== workflow) {
    throw new SessionConflictError(
      `Session '${session.id}' belongs to the workflow '${owner.workflow}', not '${workflow}'. Use another session id.`,
    );
  }
}

/** Refuses a turn whose first step is sure to be a model call that cannot be made, before anything is stored. */
function requireModel(host: Host, session: Session, { machine }: Definition, entries: Entry[]): void {
  const state = machine.states.get(entries.findLast((entry) => entry.type === "move")?.to ?? session.state);
  const turn = entries.find((entry) => entry.type === "turn");
  if (!state || !exists(session) || turn?.relay) return;
  const asks = state.before.length === 0 && (state.type === "agent" || state.type === "grader");
  if (asks || turn?.disposition === "reply") host.models(machine, state);
}

function lacksEndpoint(error: unknown): boolean {
  return error instanceof ModelNotConfiguredError || (error instanceof ModelError && error.fault === "unreachable");
}

const DISPOSITIONS = { firing: "turn", decision: "decide", delivery: "deliver", expiry: "deliver" } as const;

function refusal(
  session: Session,
  definition: Definition,
  envelope: Envelope,
  reason: string,
  issues: Issue[],
): Outcome {
  const { input, workflow } = envelope;
  const entry = input.type === "firing" ? definition.machine.triggers.get(input.trigger ?? "")?.entry : undefined;
  const standing = exists(session) ? session : { ...session, workflow, state: entry ?? "" };
  const outcome = outcomeNow(standing, definition, { kind: "rejected", reason });
  return { ...outcome, disposition: DISPOSITIONS[input.type], reply: "", issues };
}

export function refused(error: Error, session: Session, definition: Definition, envelope: Envelope): Error {
  const { message } = error;
  return withOutcome(error, refusal(session, definition, envelope, message, [{ message }]));
}

/** The outcome, or the turn's error with the outcome attached. */
export function unwrap({ outcome, thrown }: Settled): Outcome {
  if (thrown) throw withOutcome(thrown.error, outcome);
  return outcome;
}
