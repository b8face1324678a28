// Running a claimed session's turns: the one that was interrupted, those that were queued, and a new one.
import { ArchmaxError, messageOf } from "../../base/errors.js";
import { ModelError, ModelNotConfiguredError } from "../../model/errors.js";
import { isOfTerms } from "../../session/deciders.js";
import { SessionConflictError } from "../../session/errors.js";
import type { Input } from "../../session/input.js";
import { STEP } from "../../session/moves.js";
import type { Entry } from "../../session/records.js";
import { exists, isRunning, type Session } from "../../session/session.js";
import { WorkflowLoadError } from "../../spec/diagnostics.js";
import type { Definition } from "../../spec/machine.js";
import { StoreError } from "../../store/errors.js";
import { reportsOfChildren } from "../budget.js";
import { dispatch } from "../calls/dispatch.js";
import { finishCancelling } from "../care/cancel.js";
import { eraseFamily } from "../care/removal.js";
import { TurnCancelledError } from "../errors.js";
import type { Host } from "../host.js";
import { definitionOfPark, definitionOfTurn, outcomeNow } from "../log/definitions.js";
import type { Journal } from "../log/journal.js";
import { type QueuedInput, queuedInputs, refuseQueued } from "../log/queue.js";
import { runTurn } from "../loop/loop.js";
import { type EndedTurn, type Recursion, Turn, type TurnOptions } from "../turn.js";
import { checkInput } from "./check-input.js";

/** How long the workers of a deployment may take to agree on a workflow. */
const CATCH_UP_MS = 5 * 60_000;

const recursion: Recursion = { dispatch, catchUp, startTurn };

/** Finishes an interrupted turn, then runs the firings that were queued. Gives the last of those turns, if any. */
export async function catchUp(journal: Journal, options: TurnOptions): Promise<EndedTurn | undefined> {
  const { host, session } = journal;
  let last: EndedTurn | undefined;
  if (session.pending?.child && !isRunning(session)) await finishCancelling(journal, session.pending.child.sessionId);
  if (isRunning(session)) {
    const reports = await reportsOfChildren(host, session);
    if (reports.length > 0) journal.record(reports);
    const turn = new Turn(journal, await definitionOfTurn(host, session), options, recursion);
    const thrown = await runTurn(turn);
    last = { outcome: { ...outcomeNow(session, turn.definition), disposition: "resume" }, thrown };
    await journal.flush();
  }
  for (const input of queuedInputs(journal)) {
    if (journal.signal.aborted) break;
    last = (await startQueued(journal, input, options)) ?? last;
  }
  return last;
}

/** A fault that can be cured leaves the input queued. */
async function startQueued(journal: Journal, input: QueuedInput, options: TurnOptions): Promise<EndedTurn | undefined> {
  try {
    const ended = await startTurn(journal, input, options).catch(async (error) =>
      startTurn(journal, input, { ...options, definition: await acceptingDefinition(journal, input, error) }),
    );
    if (ended.outcome.issues) await refuseQueued(journal, input, ended.outcome.rejected ?? "");
    else journal.dequeue(input.id);
    await journal.flush();
    return ended;
  } catch (error) {
    const curable = [WorkflowLoadError, StoreError, OtherDefinitionError].some((kind) => error instanceof kind);
    if (curable || !(error instanceof ArchmaxError)) throw error;
    await refuseQueued(journal, input, messageOf(error));
    return undefined;
  }
}

class OtherDefinitionError extends SessionConflictError {}

/**
 * A decision that was accepted is never lost to an edit. If this process has a version of the workflow that would refuse
 * it, it waits for one that has caught up; and if none does, it is taken under the version that accepted it.
 */
async function acceptingDefinition(journal: Journal, input: QueuedInput, refusal: unknown): Promise<Definition> {
  const { host, session, readBlob } = journal;
  const { acceptedUnder } = input;
  if (!isOfTerms(refusal) || !acceptedUnder || acceptedUnder === (await definitionOfPark(host, session)).snapshot.hash)
    throw refusal;
  if (host.now() - input.sentAt >= CATCH_UP_MS) return host.restore(await readBlob(acceptedUnder));
  throw new OtherDefinitionError(
    `Session '${session.id}' has a decision queued under another version of '${session.workflow}'. It is taken within ${CATCH_UP_MS / 60_000} minutes: try again then.`,
  );
}

/** Opens a turn with the input and runs it. The session must not be running. */
export async function startTurn(
  journal: Journal,
  input: Input | QueuedInput,
  options: TurnOptions,
): Promise<EndedTurn> {
  const { host, session } = journal;
  journal.throwIfHalted();
  if (journal.signal.aborted) throw new TurnCancelledError({ cause: journal.signal.reason });
  const checked = await checkInput(host, session, input, options.definition);
  if ("outcome" in checked) return checked;

  const { definition, entries } = checked;
  const wasQueued = "id" in input;
  if (wasQueued) journal.dequeue(input.id);
  else requireModel(host, session, definition, entries);
  if (!wasQueued && input.context) await host.contexts.keep(session.id, input.context);
  if (definition.snapshot.hash !== session.turn.definition) journal.attach(definition.snapshot);
  for (const { blob } of ("attachments" in input.content && input.content.attachments) || []) {
    journal.attach(input.blobs?.find(({ hash }) => hash === blob) ?? { hash: blob });
  }
  const isNew = !exists(session);
  journal.record([...entries, STEP]);

  const turn = new Turn(journal, definition, options, recursion);
  const thrown = await runTurn(turn);
  const outcome = outcomeNow(session, definition);
  const retractable = isNew && !session.parent && !wasQueued;
  if (retractable && !turn.acted && session.spent.modelCalls === 0 && lacksEndpoint(thrown?.error)) {
    // Nothing has happened, so the same command can simply be given again once the endpoint is there.
    await eraseFamily(journal);
  }
  return { outcome, thrown };
}

/** Refuses a turn whose first step is sure to be a model call that cannot be made, before anything is stored. */
function requireModel(host: Host, session: Session, { machine }: Definition, entries: Entry[]): void {
  const state = machine.states.get(entries.findLast((entry) => entry.type === "move")?.to ?? session.state);
  const turn = entries.find((entry) => entry.type === "turn");
  if (!state || !exists(session) || turn?.relay) return;
  const asks = state.before.length === 0 && (state.type === "agent" || state.type === "grader");
  if (asks || (turn?.disposition === "reply" && entries.at(-1)?.type === "message")) host.models(machine, state);
}

function lacksEndpoint(error: unknown): boolean {
  return error instanceof ModelNotConfiguredError || (error instanceof ModelError && error.fault === "unreachable");
}
