// Which definition a session runs under: today's, or the snapshot that it stored.
import { ArchmaxError } from "../../base/errors.js";
import { isTerminal } from "../../session/next-step.js";
import type { Ending } from "../../session/records.js";
import type { Session } from "../../session/session.js";
import { type Outcome, outcomeOf } from "../../session/views.js";
import type { Definition } from "../../spec/machine.js";
import type { Host } from "../host.js";
import { readBlob } from "./journal.js";

/** What the session's last turn ran under. An interrupted turn goes on under the same, or its scripts could not. */
export async function definitionOfTurn(host: Host, session: Session): Promise<Definition> {
  const today = await todaysDefinition(host, session.workflow);
  const hash = session.turn.definition;
  // A session that has only been seeded with files has run under none.
  return today && (today.snapshot.hash === hash || hash === "")
    ? today
    : host.restore(await readBlob(host.store, hash));
}

/** Today's if the session's state is still there with the same type. An edit, even a broken one, strands nothing. */
export async function definitionOfPark(host: Host, session: Session): Promise<Definition> {
  const [today, parked] = [await todaysDefinition(host, session.workflow), await definitionOfTurn(host, session)];
  const typeIn = ({ machine }: Definition): string | undefined => machine.states.get(session.state)?.type;
  return today && typeIn(today) === typeIn(parked) ? today : parked;
}

/** Nothing, if the workflow is gone or has never loaded. */
export async function todaysDefinition(host: Host, workflow: string): Promise<Definition | undefined> {
  try {
    return await host.definition(workflow);
  } catch (error) {
    if (error instanceof ArchmaxError) return undefined;
    throw error;
  }
}

/** The outcome of the session's last turn, or of `ending` in its place. */
export function outcomeNow(session: Session, { machine }: Definition, ending?: Ending): Outcome {
  const settled = ending ?? session.turn.ending;
  if (!settled) throw new Error(`Session '${session.id}' is still running`);
  const state = machine.states.get(session.state);
  return outcomeOf(session, settled, state !== undefined && isTerminal(state));
}
