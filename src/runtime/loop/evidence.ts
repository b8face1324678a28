import { messageOf } from "../../base/errors.js";
import { canonicalPath } from "../../policy/paths.js";
import type { Pending } from "../../session/park.js";
import type { EndEntry } from "../../session/records.js";
import { fileChange } from "../../tools/files/open-files.js";
import type { Turn } from "../turn.js";

/**
 * Copies into the store the evidence of a new park that lies in a mount, where others can change it. The park stands
 * without a file that cannot be read, and the decider is shown that it is missing.
 */
export async function copyMountedEvidence(turn: Turn, pending: Pending): Promise<EndEntry["mounted"]> {
  const { host, journal, session } = turn;
  if (pending.channel !== "decision" || pending.child || session.pending) return undefined;
  const files = turn.runtimeFiles();
  const read = async (path: string): Promise<Uint8Array | undefined> => {
    try {
      return (await files.stat(path)) && (await files.read(path));
    } catch (error) {
      host.emit(session, { type: "warning", message: `The evidence '${path}' could not be read: ${messageOf(error)}` });
      return undefined;
    }
  };
  const mounted = pending.evidence.filter((written) => {
    const canonical = canonicalPath(written);
    return "path" in canonical && host.mounts.isMounted(canonical.path);
  });
  if (mounted.length === 0) return undefined;

  const contents = await Promise.all(mounted.map(read));
  return mounted.map((path, index) => {
    const bytes = contents[index];
    if (!bytes) return { path, blob: null };
    const { blob } = fileChange(path, bytes);
    journal.attach({ hash: blob, bytes });
    return { path, blob };
  });
}
