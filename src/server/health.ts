import { untilAborted } from "../base/abort.js";
import type { SessionStore } from "../store/port.js";

const PATIENCE_MS = 2_000;

const probes = new WeakMap<SessionStore, Promise<unknown>>();

/** A store waits out an outage, so the checks that come meanwhile share one read. */
export function isInReach(store: SessionStore): Promise<boolean> {
  const probe = probes.get(store) ?? store.values.get("health", "").finally(() => probes.delete(store));
  probes.set(store, probe);
  return untilAborted(probe, AbortSignal.timeout(PATIENCE_MS)).then(
    () => true,
    () => false,
  );
}
