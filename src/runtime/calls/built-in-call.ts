import { plainValues } from "../../policy/variables.js";
import type { ChosenMove, Entry } from "../../session/records.js";
import { type Session, variablesFor } from "../../session/session.js";
import type { Machine, State } from "../../spec/machine.js";
import type { FileChange } from "../../tools/files/open-files.js";
import type { SessionToolContext } from "../../tools/session-context.js";
import type { Files } from "../../tools/tool.js";
import { runHooks } from "./hooks.js";
import { type AllowedCall, type Result, shownFiles } from "./results.js";
import { runScript } from "./script.js";

const REPL_LOST =
  "[The REPL was lost since your last evaluation, or that evaluation was undone. No earlier declaration is left.]";

/** One call's view of the session. What the tool changes is collected here and stored with its result. */
export class BuiltInCall implements SessionToolContext {
  readonly session: Session;
  readonly machine: Machine;
  readonly state: State;
  readonly reader: "model" | "script";
  readonly #call: AllowedCall;
  readonly #shownFiles = shownFiles();
  readonly show = this.#shownFiles.show;
  readonly #entries: Entry[] = [];
  #files: (Files & { changes: FileChange[] }) | undefined;
  #decision: ChosenMove | undefined;

  constructor(call: AllowedCall) {
    this.#call = call;
    this.session = call.turn.session;
    this.machine = call.turn.machine;
    this.state = call.caller.scope.state;
    this.reader = call.caller.origin ? "script" : "model";
  }

  get files(): Files {
    const { turn, caller, progress, input } = this.#call;
    this.#files ??= turn.files(caller.scope, progress.tool, input);
    return this.#files;
  }

  get runtimeFiles(): Files {
    return this.#call.turn.runtimeFiles();
  }

  effects(): Omit<Extract<Result, { text: string }>, "text"> {
    return {
      entries: this.#entries,
      shown: this.#shownFiles.shown,
      files: this.#files?.changes,
      decision: this.#decision,
    };
  }

  now(): number {
    return this.#call.turn.host.now();
  }

  stage(entry: Entry): void {
    this.#entries.push(entry);
  }

  decide(decision: ChosenMove): void {
    this.#decision = decision;
  }

  failState(reason: string): never {
    this.#call.turn.journal.record([{ type: "failure", reason }]);
    throw new Error(reason);
  }

  async passHooks(to: State, reason: string): Promise<void> {
    const { turn, caller, progress } = this.#call;
    const context = {
      id: progress.entry.id,
      signal: caller.signal,
      move: { from: this.state.slug, to: to.slug, reason },
    };
    const refusal =
      (await runHooks(turn, this.state, "after", context)) ?? (await runHooks(turn, to, "before", context));
    if (!refusal) return;
    if (refusal.verdict === "error") this.failState(refusal.reason);
    const advice = refusal.verdict === "correct" ? "Fix this, then advance again" : "The advance was refused";
    throw new Error(`${advice}: ${refusal.reason}`);
  }

  async evaluate(file: string, source: string, args: Record<string, unknown> = {}): Promise<string> {
    const { turn, caller, progress } = this.#call;
    const { uid, usedRepl } = this.session;
    const variables = variablesFor(this.session, progress.entry.id);
    const { error, value, output, fresh } = await runScript(turn, {
      id: progress.entry.id,
      mode: { kind: "repl", key: uid },
      file,
      source,
      args: { ...args, variables: plainValues(variables) },
      scope: turn.scope("interpreter"),
      signal: caller.signal,
    });
    const lines = [...(fresh && usedRepl ? [REPL_LOST] : []), ...output];
    if (error !== undefined) throw new Error([error, ...lines].join("\n"));
    return [...lines, ...(value === undefined ? [] : [value])].join("\n") || "(no value)";
  }
}
