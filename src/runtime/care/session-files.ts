// A host's own access to a session's files, outside any turn.
import { InvalidInputError } from "../../base/errors.js";
import { blockedText } from "../../policy/areas.js";
import { areaOf, canonicalPath, SCRATCHPAD } from "../../policy/paths.js";
import { SessionConflictError } from "../../session/errors.js";
import { frozenIn, refuseFrozen } from "../../session/guarantees.js";
import { end, STEP } from "../../session/moves.js";
import { stateOf } from "../../session/next-step.js";
import type { Entry } from "../../session/records.js";
import { exists, type Session } from "../../session/session.js";
import { type FileChange, fileChange } from "../../tools/files/open-files.js";
import { fileEntries } from "../calls/results.js";
import { type Host, newUid } from "../host.js";
import { catchUp } from "../input/start-turn.js";
import { definitionOfPark, definitionOfTurn } from "../log/definitions.js";
import { type Journal, readBlob } from "../log/journal.js";
import { readSession } from "../log/reading.js";
import { storedFiles } from "../turn.js";

/** Evidence may lie in a mount, or in the child on whose behalf the session waits. Nothing else outside it is served. */
export async function readSessionFile(host: Host, session: Session, path: string): Promise<Uint8Array | undefined> {
  const { pending } = session;
  if (pending?.channel !== "decision" || !pending.evidence.includes(path)) {
    const file = session.files.get(path.replace(/^\//, ""));
    return file && readBlob(host.store, file.blob);
  }
  if (pending.child) return readSessionFile(host, await readSession(host, pending.child.sessionId), path);
  const copy = session.visit.shown?.mounted.get(path);
  if (copy !== undefined) return copy === null ? undefined : readBlob(host.store, copy);
  const { machine } = await definitionOfTurn(host, session);
  const files = storedFiles(host, session, machine, stateOf(session, machine));
  return (await files.stat(path)) && files.read(path);
}

/** A session that is seeded before its first turn is stored as finished, in no state, so that its first firing starts it. */
export async function seedFiles(
  journal: Journal,
  workflow: string | undefined,
  files: readonly { path: string; bytes: Uint8Array }[],
): Promise<void> {
  const changes = files.map(({ path, bytes }) => fileChange(sessionPath(journal.host, path), bytes));
  await catchUp(journal, {});
  const opening: Entry[] = [];
  if (!exists(journal.session)) {
    if (workflow === undefined)
      throw new InvalidInputError("To seed a session that does not exist yet, name its workflow.");
    await journal.host.definition(workflow);
    opening.push({ type: "created", uid: newUid(), workflow }, end({ kind: "completed" }));
  } else {
    await checkNotFrozen(journal, changes);
  }
  journal.record([...opening, ...fileEntries({ journal }, changes), STEP]);
}

async function checkNotFrozen({ host, session }: Journal, changes: readonly FileChange[]): Promise<void> {
  const { files } = frozenIn(session, await definitionOfPark(host, session), host.policy.essentialTools);
  const frozen = changes.filter(({ path, blob }) => files.has(path) && session.files.get(path)?.blob !== blob);
  if (frozen.length > 0) throw new SessionConflictError(blockedText(refuseFrozen(frozen.map(({ path }) => path))));
}

/** The canonical form of a path that a session's own file may have. */
function sessionPath({ mounts }: Host, written: string): string {
  const canonical = canonicalPath(written);
  if ("problem" in canonical) throw new InvalidInputError(`A file cannot be seeded: ${canonical.problem}.`);
  const { path } = canonical;
  if (path === "" || path === SCRATCHPAD || (areaOf(path) ?? "scratchpad") !== "scratchpad" || mounts.isMounted(path)) {
    throw new InvalidInputError(`'${written}' is not a path for a session's own file. Use one under scratchpad/.`);
  }
  return path;
}
