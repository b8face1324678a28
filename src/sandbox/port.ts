/** Runs untrusted JavaScript with no reach except `tools`, `args` and `console`. */
export interface Sandbox {
  /** Resolves however the script ends. Rejects only with the signal's reason, once the script has been stopped. */
  evaluate(evaluation: Evaluation): Promise<EvaluationResult>;
  /** Forgets a REPL, if it is still there. */
  dropRepl(key: string): void;
  close(): Promise<void>;
}

export interface Evaluation {
  /**
   * `state` and `hook` start clean, and call the default export, if there is one, with `{ ...args, tools }`. A hook
   * also has the globals `ok`, `veto` and `correct`. `repl` keeps its declarations for the next evaluation with the
   * same key; evaluations of one key run one after another.
   */
  mode: { kind: "state" } | { kind: "hook" } | { kind: "repl"; key: string };
  /** The name that errors give the source. */
  file: string;
  source: string;
  /** JSON: the global `args`. */
  args: Record<string, unknown>;
  /** The real names of the tools on offer. */
  tools: readonly string[];
  limits: SandboxLimits;
  /** A 32-bit seed for `Math.random`. */
  seed: number;
  /** Clock readings to play back before the real clock is read. */
  clock: ClockTape;
  /** Milliseconds added to the real clock. */
  clockOffsetMs: number;
  /**
   * Called in the order in which the script makes its calls, awaited or not, and never after the evaluation has
   * ended. The script sees answers in the order in which these promises resolve, each one's consequences running out
   * before the next is delivered. The same seed, clock and answers in the same order thus give the same calls.
   */
  call(call: ScriptCall): Promise<ScriptAnswer>;
  /** Milliseconds, by which waits on calls are charged to `timeoutMs`. By default, all the time that passes. */
  waitClock?: () => number;
  signal: AbortSignal;
}

export interface SandboxLimits {
  /** Time for the whole evaluation, waits on tools included. */
  timeoutMs: number;
  memoryLimitBytes: number;
  maxPtcCalls: number;
  maxResultChars: number;
}

/** Readings in order, run-length encoded. */
export type ClockTape = [epochMs: number, times: number][];

export interface ScriptCall {
  tool: string;
  /** JSON; `{}` for a call with no argument. */
  args: unknown;
  /** What the script read from the clock since its last call. */
  clock: ClockTape;
}

/** The script's promise resolves with `text`, or rejects with an `Error` whose message it is. */
export interface ScriptAnswer {
  ok: boolean;
  text: string;
}

export type HookVerdict = { verdict: "ok"; summary?: string } | { verdict: "veto" | "correct"; reason: string };

export interface EvaluationResult {
  /** Why it failed: a thrown error with the script's file and line, or the setting whose limit tripped. */
  error?: string;
  /** A REPL's last expression: a string as it is, anything else as JSON where it has a JSON form. */
  value?: string;
  /** What a hook returned, if that was a verdict. */
  verdict?: HookVerdict;
  /** Console lines, kept also when the script failed. */
  output: string[];
  /** Whether a REPL started empty: it is new, or the earlier one was evicted or lost. */
  fresh: boolean;
}
