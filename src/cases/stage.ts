// The runtimes that cases run on.
import type { Model } from "../model/port.js";
import type { ToolMock } from "../runtime/host.js";
import { assemble } from "../sdk/assembly.js";
import type { ResolvedOptions } from "../sdk/options.js";
import { type Runtime, runtimeOf } from "../sdk/runtime.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import type { Mock } from "./case-schema.js";
import { mockAnswers, standIns } from "./mocks.js";

interface Needs {
  mocks: readonly Mock[];
  /** Absent for a case that runs against the host's own models. */
  model?: Model;
  clock?: () => number;
}

/** One run of a case: a session of its own, on a runtime that answers it with its own mocks and model. */
export interface Seat {
  runtime: Runtime;
  sessionId: string;
  /** The runtime's warnings about the session and its children. */
  warnings: string[];
  leave(): Promise<void>;
}

interface Occupant {
  mock: ToolMock;
  model: Model | undefined;
  warnings: string[];
}

/**
 * Cases that need the same tools and no clock of their own share a runtime, and so load the workflow once. All that a
 * case changes belongs to its session, which lives in a store in memory.
 */
export class Stage {
  readonly options: ResolvedOptions;
  readonly #store = openSqliteStore({ memory: true });
  readonly #shared = new Map<string, Promise<Runtime>>();
  readonly #occupants = new Map<string, Occupant>();
  #seats = 0;

  constructor(options: ResolvedOptions) {
    this.options = options;
  }

  /** A runtime with the host's own tools and models. */
  runtime(): Promise<Runtime> {
    return this.#share({ mocks: [] });
  }

  async seat(needs: Needs): Promise<Seat> {
    const sessionId = `case-${++this.#seats}`;
    const runtime = await (needs.clock ? this.#open(needs) : this.#share(needs));
    const warnings: string[] = [];
    this.#occupants.set(sessionId, { mock: mockAnswers(needs.mocks), model: needs.model, warnings });
    const leave = async (): Promise<void> => {
      await runtime.sessions.delete(sessionId);
      if (needs.clock) await runtime.close({ graceMs: 0 });
      this.#occupants.delete(sessionId);
    };
    return { runtime, sessionId, warnings, leave };
  }

  async close(): Promise<void> {
    await Promise.allSettled(
      Array.from(this.#shared.values(), async (runtime) => (await runtime).close({ graceMs: 0 })),
    );
    await this.#store.close();
  }

  #share(needs: Needs): Promise<Runtime> {
    const key = JSON.stringify([needs.model !== undefined, Object.keys(standIns(needs.mocks, this.options.tools))]);
    const runtime = this.#shared.get(key) ?? this.#open(needs);
    this.#shared.set(key, runtime);
    return runtime;
  }

  async #open({ mocks, model, clock }: Needs): Promise<Runtime> {
    const { options } = this;
    const runtime = runtimeOf(
      await assemble({
        ...options,
        workspace: { ...options.workspace, sessionStore: this.#store },
        tools: { ...options.tools, ...standIns(mocks, options.tools) },
        mockTool: (call) => this.#occupantOf(call.sessionId)?.mock(call) ?? options.mockTool?.(call),
        model: model ? this.#occupantsModel(model.id) : options.model,
        clock: clock ?? options.clock,
      }),
    );
    runtime.subscribe((event) => {
      if (event.type === "warning") this.#occupantOf(event.sessionId)?.warnings.push(event.message);
    });
    return runtime;
  }

  #occupantsModel(id: string): Model {
    return {
      id,
      sequential: true,
      answer: async (request, options) => {
        const model = this.#occupantOf(request.asker.sessionId)?.model;
        if (!model) throw new Error(`The case of session '${request.asker.sessionId}' has ended.`);
        return model.answer(request, options);
      },
    };
  }

  #occupantOf(sessionId = ""): Occupant | undefined {
    const [topLevel = ""] = sessionId.split("~");
    return this.#occupants.get(topLevel);
  }
}
