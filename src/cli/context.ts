import type { AgentOptions } from "../sdk/options.js";
import type { Runtime } from "../sdk/runtime.js";
import { stderr, stdout } from "./terminal.js";

export interface CommonOptions {
  root: string;
  json?: boolean;
  verbose?: boolean;
}

/** A file in `commands/` exports one of these as `run`. It resolves with the exit code; nothing means 0. */
export type CommandRunner<Options, Args> = (context: Context<Options>, args: Args) => Promise<number | undefined>;

/** What one invocation of the CLI shares: its options, its runtime, and how it is told to stop. */
export class Context<Options = unknown> {
  readonly options: CommonOptions & Options;
  readonly #interrupt = new AbortController();
  #runtime: Promise<Runtime> | undefined;
  /** What SIGTERM does. By default running turns stop where they are, to be resumed. */
  onTerminate: () => void = () => void this.close(0);

  constructor(options: CommonOptions & Options) {
    this.options = options;
  }

  /** Aborts on the first Ctrl-C; a second ends the process. Asking for it also hands SIGTERM to `onTerminate`. */
  get signal(): AbortSignal {
    if (process.listenerCount("SIGINT") === 0 && !this.#interrupt.signal.aborted) {
      process.once("SIGINT", () => this.interrupt());
      process.once("SIGTERM", () => this.onTerminate());
    }
    return this.#interrupt.signal;
  }

  interrupt(): void {
    this.#interrupt.abort();
  }

  /** Puts the workspace's `.env` in `process.env`, where its config file expects it. */
  async applyEnvFile(): Promise<void> {
    const { loadEnvironment } = await import("../workspace/config.js");
    Object.assign(process.env, loadEnvironment(this.options.root));
  }

  /** Opens the workspace once. */
  runtime(options: AgentOptions = {}): Promise<Runtime> {
    this.#runtime ??= this.#open(options);
    return this.#runtime;
  }

  /** For a command that runs no tool. No MCP server is started, so none can slow it or stop it. */
  idleRuntime(): Promise<Runtime> {
    return this.runtime({ mcpServers: {} });
  }

  /** Prints the command's result: `document` under --json, and otherwise whatever `forPeople` writes. */
  result(document: unknown, forPeople: () => void): void {
    if (this.options.json) stdout.json(document, 2);
    else forPeople();
  }

  async close(graceMs?: number): Promise<void> {
    const runtime = await this.#runtime?.catch(() => undefined);
    await runtime?.close({ graceMs });
  }

  async #open(options: AgentOptions): Promise<Runtime> {
    const { root: rootDir, verbose } = this.options;
    const [{ createRuntime }] = await Promise.all([import("../sdk/runtime.js"), this.applyEnvFile()]);
    const runtime = await createRuntime({ ...options, workspace: { ...options.workspace, rootDir } });
    if (verbose) runtime.subscribe((event) => stderr.json(event));
    return runtime;
  }
}
