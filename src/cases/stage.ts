// The runtimes that cases run on.
import type { Model } from "../model/port.js";
import type { Host } from "../runtime/host.js";
import { assemble } from "../sdk/assembly.js";
import type { ResolvedOptions } from "../sdk/options.js";
import { type Runtime, runtimeOf } from "../sdk/runtime.js";
import { openSqliteStore } from "../store/sqlite/index.js";
import type { Mock } from "./case-schema.js";
import { type CaseTools, caseTools, standIns } from "./mocks.js";
import { hasWritable, scratchMounts } from "./scratch-mounts.js";

interface Needs {
  mocks: readonly Mock[];
  realTools: readonly string[];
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
  tools: CaseTools;
  leave(): Promise<void>;
}

interface Occupant {
  tools: CaseTools;
  model: Model | undefined;
  warnings: string[];
}

/**
 * Cases that need the same tools and no clock of their own share a runtime, and so load the workflow once. All that a
 * case changes belongs to its session, which lives in a store in memory, or to a writable mount, which is not shared.
 */
export class Stage {
  readonly options: ResolvedOptions;
  readonly #store = openSqliteStore({ memory: true });
  readonly #shared = new Map<string, Promise<Runtime>>();
  readonly #occupants = new Map<string, Occupant>();
  #seats = 0;
  /** The host's own, with those of its MCP servers. Known once a runtime is open. */
  #hostTools: Host["tools"] = new Map();
  #hasWritableMount = false;

  constructor(options: ResolvedOptions) {
    this.options = options;
  }

  /** A runtime with the host's own tools and models. */
  runtime(): Promise<Runtime> {
    return this.#share({ mocks: [], realTools: [] });
  }

  async seat(needs: Needs): Promise<Seat> {
    const sessionId = `case-${++this.#seats}`;
    await this.runtime();
    const isAlone = needs.clock !== undefined || this.#hasWritableMount;
    const runtime = await (isAlone ? this.#open(needs) : this.#share(needs));
    const warnings: string[] = [];
    const tools = caseTools({ ...needs, hostTools: this.#hostTools, hostMock: this.options.mockTool });
    this.#occupants.set(sessionId, { tools, model: needs.model, warnings });
    const leave = async (): Promise<void> => {
      await runtime.sessions.delete(sessionId);
      if (isAlone) await runtime.close({ graceMs: 0 });
      this.#occupants.delete(sessionId);
    };
    return { runtime, sessionId, warnings, tools, leave };
  }

  async close(): Promise<void> {
    await Promise.allSettled(
      Array.from(this.#shared.values(), async (runtime) => (await runtime).close({ graceMs: 0 })),
    );
    await this.#store.close();
  }

  #share(needs: Needs): Promise<Runtime> {
    const key = JSON.stringify([needs.model !== undefined, Object.keys(standIns(needs.mocks, this.#hostTools))]);
    const runtime = this.#shared.get(key) ?? this.#open(needs);
    this.#shared.set(key, runtime);
    return runtime;
  }

  async #open({ mocks, model, clock }: Needs): Promise<Runtime> {
    const { options } = this;
    const missing = standIns(mocks, this.#hostTools);
    const assembly = await assemble({
      ...options,
      notify: [],
      workspace: { ...options.workspace, sessionStore: this.#store },
      tools: { ...options.tools, ...missing },
      mockTool: (call) => {
        const occupant = this.#occupantOf(call.sessionId);
        return occupant ? occupant.tools.answer(call) : { error: "The case has ended." };
      },
      model: model ? this.#occupantsModel(model.id) : options.model,
      clock: clock ?? options.clock,
    });
    if (Object.keys(missing).length === 0) this.#hostTools = assembly.host.tools;
    this.#hasWritableMount = hasWritable(assembly.host.mounts);
    assembly.host.mounts = scratchMounts(assembly.host.mounts);
    const runtime = runtimeOf(assembly);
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
