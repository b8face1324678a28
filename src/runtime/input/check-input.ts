// Gathers what `admitInput` needs, and turns its refusals into what a sender is given. Nothing is written here.
import { type Admission, admitInput } from "../../session/admit-input.js";
import { fold } from "../../session/fold.js";
import { frozenIn } from "../../session/guarantees.js";
import type { Input } from "../../session/input.js";
import { addressError } from "../../session/misdirected-input.js";
import { stateNamed } from "../../session/next-step.js";
import { offerOf } from "../../session/offer.js";
import type { Entry } from "../../session/records.js";
import { exists, type Session } from "../../session/session.js";
import { type FileSizes, measureFiles } from "../../session/signature-issues.js";
import type { Issue, Outcome } from "../../session/views.js";
import type { Definition, Machine } from "../../spec/machine.js";
import { withOutcome } from "../errors.js";
import { type Host, newUid } from "../host.js";
import { definitionOfPark, definitionOfTurn, outcomeNow } from "../log/definitions.js";
import { readRecords, readSession } from "../log/reading.js";
import { storedFiles } from "../turn.js";

const DISPOSITIONS = {
  firing: "turn",
  decision: "decide",
  delivery: "deliver",
  expiry: "deliver",
  retry: "retry",
} as const;

/**
 * The records that would open the turn; or the outcome, if the input is a repeat or a refused start. Any other refusal
 * is thrown. `given` is the definition that a child starts under: the one in its caller's.
 */
export async function checkInput(
  host: Host,
  session: Session,
  input: Input,
  given?: Definition,
): Promise<{ definition: Definition; entries: Entry[] } | { outcome: Outcome }> {
  checkAddress(session, input);
  const firstEnded = input.key === undefined ? undefined : session.keys.get(input.key);
  if (firstEnded !== undefined) {
    const first = fold(session.id, (await readRecords(host.store, session.id)).slice(0, firstEnded));
    return { outcome: outcomeNow(first, await definitionOfTurn(host, first)) };
  }

  const resumes = session.pending !== undefined || input.content.type !== "firing";
  const definition = given ?? (await (resumes ? definitionOfPark(host, session) : host.definition(input.workflow)));
  const admission = await admit(host, session, definition, input);
  if ("entries" in admission) return { definition, entries: admission.entries };
  if ("error" in admission) throw refusedWith(admission.error, session, definition, input);
  return { outcome: refusalOutcome(session, definition, input, admission) };
}

export function checkAddress(session: Session, input: Input, queued?: Input): void {
  const error = addressError(session, input, queued);
  if (error) throw error;
}

/** A descendant is asked too, so that what it would refuse changes nothing above it either. */
async function admit(host: Host, session: Session, definition: Definition, input: Input): Promise<Admission> {
  const { machine, snapshot } = definition;
  const fileSizes = await fileSizesOf(host, session, machine, input);
  const admission = admitInput(session, machine, input, {
    now: host.now(),
    definition: snapshot.hash,
    newUid,
    fileSizes,
    frozen: frozenIn(session, definition, host.policy.essentialTools),
  });
  const relay = "entries" in admission && admission.entries.find((entry) => entry.type === "turn")?.relay;
  if (!relay) return admission;

  const child = await readSession(host, relay.target);
  const passedOn = {
    sessionId: child.id,
    workflow: child.workflow,
    content: relay.input,
    target: child.id,
    declaredOnly: input.declaredOnly,
  };
  const below = await admit(host, child, await definitionOfPark(host, child), passedOn);
  return "entries" in below ? admission : below;
}

async function fileSizesOf(host: Host, session: Session, machine: Machine, input: Input): Promise<FileSizes> {
  const { content, parent = session.parent } = input;
  if (content.type !== "firing" && content.type !== "delivery") return new Map();
  const { trigger, typed, values, files } = offerOf(session, machine, content);
  return measureFiles(typed, values, () => {
    const seeds = Object.entries({ ...values, trigger: trigger?.id }).map(
      ([name, value]) => [name, { value }] as const,
    );
    const variables = new Map([...session.variables, ...seeds]);
    const [first = ""] = machine.states.keys();
    return storedFiles(host, { files, variables, parent }, machine, stateNamed(machine, trigger?.entry ?? first));
  });
}

/** `error`, carrying where the session stands. */
export function refusedWith(error: Error, session: Session, definition: Definition, input: Input): Error {
  const { message } = error;
  return withOutcome(error, refusalOutcome(session, definition, input, { rejected: message, issues: [{ message }] }));
}

function refusalOutcome(
  session: Session,
  definition: Definition,
  { content, workflow }: Input,
  { rejected, issues }: { rejected: string; issues: Issue[] },
): Outcome {
  const entry = content.type === "firing" ? definition.machine.triggers.get(content.trigger ?? "")?.entry : undefined;
  const shown = exists(session) ? session : { ...session, workflow, state: entry ?? "" };
  const outcome = outcomeNow(shown, definition, { kind: "rejected", reason: rejected });
  return { ...outcome, disposition: DISPOSITIONS[content.type], reply: "", issues };
}
