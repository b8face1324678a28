// Runs a script, or continues an interrupted one: it is run again from the top, given its stored answers.

import { createHash } from "node:crypto";
import { onAbort, withDeadline } from "../../base/abort.js";
import { Outage } from "../../model/outages.js";
import type { Scope } from "../../policy/scope.js";
import { surfaceOf } from "../../policy/surface.js";
import type { ClockTape, Evaluation, EvaluationResult, ScriptAnswer, ScriptCall } from "../../sandbox/port.js";
import type { CallOrigin } from "../../session/records.js";
import type { CallProgress } from "../../session/session.js";
import { withFingerprints } from "../../tools/returned-files.js";
import type { Turn } from "../turn.js";

export interface Script extends Pick<Evaluation, "mode" | "file" | "source" | "args" | "signal"> {
  /** The same when the step is run again. It seeds `Math.random` and prefixes the ids of the script's calls. */
  id: string;
  /** Seeds `Math.random` in place of `id`, so that a code state that runs again makes the same calls. */
  seededBy?: string;
  /** What earlier runs read from the clock, to be played back for the same reason. */
  clocks?: ClockTape[];
  scope: Scope;
  /** Whose its calls are said to be, where `mode` does not tell. */
  origin?: CallOrigin;
}

const STOPPED: ScriptAnswer = { ok: false, text: "The script has been stopped." };

export async function runScript(turn: Turn, script: Script): Promise<EvaluationResult> {
  const { id, scope, mode, file, source, args } = script;
  const { host, session, machine } = turn;
  const controller = new AbortController();
  const { signal } = controller;
  const unlink = onAbort(script.signal, (reason) => controller.abort(reason));

  const replay = new Replay(session.work.calls, id);
  const caller = { scope, signal, origin: script.origin ?? (mode.kind === "hook" ? "hook" : "script") } as const;
  const unanswered = new Set<Promise<ScriptAnswer>>();
  const inFlight: Promise<unknown>[] = [];
  let stopping: Promise<undefined> | undefined;
  /** A script that was told of such a failure might make the call again. An outage lets its other calls finish first. */
  const stop = (error: unknown): Promise<undefined> => {
    if (!(error instanceof Outage)) controller.abort(error);
    stopping ??= Promise.allSettled(inFlight).then(() => void controller.abort(error));
    return stopping;
  };
  let made = 0;
  const call = (request: ScriptCall): Promise<ScriptAnswer> => {
    const callId = `${id}.${++made}`;
    if (replay.departsAt(callId, request)) controller.abort(new Departure());
    const answer = replay.inOrder(callId, signal, () => {
      if (stopping) return stopping;
      const asked = turn.recursion.dispatch(turn, caller, { id: callId, ...request });
      inFlight.push(asked);
      asked.catch(stop);
      return asked;
    });
    unanswered.add(answer);
    answer.then(() => unanswered.delete(answer));
    return answer;
  };

  const { now } = turn.journal.clock;
  const started = now();
  try {
    const evaluated = await host.sandbox.evaluate({
      mode,
      file,
      source,
      args,
      tools: surfaceOf(scope),
      limits: machine.settings,
      seed: createHash("sha256")
        .update(`${session.uid} ${script.seededBy ?? id}`)
        .digest()
        .readUInt32BE(),
      clock: longestOf([replay.clock, ...(script.clocks ?? [])]),
      clockOffsetMs: host.now() - Date.now(),
      call,
      waitClock: now,
      signal,
    });
    const result = mode.kind === "repl" ? evaluated : withFingerprints(evaluated);
    if (made < replay.stored.length) return { ...result, error: replay.explain(file, result.error) };

    // Calls that the script did not await get the rest of its time, so that an effect is not cut off half way.
    const { timeoutMs } = machine.settings;
    const late = `${file} ran past settings.timeoutMs (${timeoutMs} ms) during a call, whose outcome is unknown`;
    const ms = unanswered.size > 0 ? Math.max(0, started + timeoutMs - now()) : undefined;
    await withDeadline(signal, { ms, reason: () => new Error(late), clock: now }, async (deadline) => {
      const unlisten = onAbort(deadline, (reason) => controller.abort(reason));
      await Promise.all(unanswered);
      unlisten();
    });
    script.signal.throwIfAborted();
    if (signal.reason instanceof Outage) throw signal.reason;
    return signal.aborted ? { ...result, error: result.error ?? late } : result;
  } catch (error) {
    if (!(error instanceof Departure)) throw error;
    return { error: replay.explain(file), output: [], fresh: true };
  } finally {
    unlink();
    if (unanswered.size > 0) controller.abort(new Error(STOPPED.text));
    await Promise.all(unanswered);
  }
}

/** Each run starts from the readings of those before it, so the longest tape holds all the others. */
function longestOf(tapes: ClockTape[]): ClockTape {
  const readings = (tape: ClockTape): number => tape.reduce((sum, [, times]) => sum + times, 0);
  return tapes.reduce((longest, tape) => (readings(tape) > readings(longest) ? tape : longest));
}

/** A script that is run again has made another call than the first time. */
class Departure extends Error {}

/** Hands a script the answers that it had before it was interrupted, in the order in which it had them. */
class Replay {
  readonly stored: CallProgress[];
  readonly #calls: ReadonlyMap<string, CallProgress>;
  readonly #turns = new Map<string, { after: Promise<void> | undefined; done: () => void }>();
  /** Until this resolves no new call starts, because the script might yet depart from its first run. */
  readonly #caughtUp: Promise<void> | undefined;

  constructor(calls: ReadonlyMap<string, CallProgress>, scriptId: string) {
    this.#calls = calls;
    this.stored = [];
    for (let call = calls.get(`${scriptId}.1`); call; call = calls.get(`${scriptId}.${this.stored.length + 1}`)) {
      this.stored.push(call);
    }
    const answered = this.stored.flatMap(({ result }) => result ?? []).sort((a, b) => a.position - b.position);
    for (const { id } of answered) {
      const after = this.#caughtUp;
      this.#caughtUp = new Promise((done) => this.#turns.set(id, { after, done }));
    }
  }

  get clock(): Evaluation["clock"] {
    return this.stored.flatMap(({ entry }) => entry.made?.clock ?? []);
  }

  departsAt(callId: string, { tool, args }: ScriptCall): boolean {
    const stored = this.#calls.get(callId);
    const logged = (value: unknown): string => JSON.stringify(withFingerprints(value));
    return stored !== undefined && (stored.tool !== tool || logged(stored.args) !== logged(args));
  }

  inOrder(callId: string, signal: AbortSignal, ask: () => Promise<ScriptAnswer | undefined>): Promise<ScriptAnswer> {
    const { after, done } = this.#turns.get(callId) ?? { after: this.#caughtUp, done: undefined };
    return new Promise((resolve) => {
      const deliver = (answer: ScriptAnswer = STOPPED): void => {
        resolve(answer);
        done?.();
      };
      const start = (): void =>
        signal.aborted ? deliver() : void ask().then(deliver, () => onAbort(signal, () => deliver()));
      if (!after) return start();
      const stopWaiting = onAbort(signal, () => deliver());
      after.then(stopWaiting).then(start);
    });
  }

  explain(file: string, error?: string): string {
    const tools = [...new Set(this.stored.map(({ tool }) => tool))].join(", ");
    return `${file} was interrupted, and went another way when it was continued${error ? ` (${error})` : ""}. Its earlier calls of ${tools} stand, and were not made again`;
  }
}
