import type { AuditOptions, AuditReport } from "../audit/options.js";
import { InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import type { Model } from "../model/port.js";
import { amendDecisions } from "../runtime/care/amend.js";
import type { RuntimeEvent } from "../session/events.js";
import type { OnlyWorkflow } from "../spec/declared.js";
import type { Diagnostic } from "../spec/diagnostics.js";
import type { SessionStore } from "../store/port.js";
import type { Environment } from "../workspace/config.js";
import { type Inspection, listWorkflows } from "../workspace/definition.js";
import { type Assembly, assemble, type ReloadOptions } from "./assembly.js";
import { type SessionControl, sessionControl } from "./control.js";
import type { ExplainTarget, Explanation } from "./explain.js";
import {
  type AgentOptions,
  type ModelRole,
  type ResolvedOptions,
  resolveOptions,
  type ToolSchemas,
} from "./options.js";
import { openSessions, type Sessions } from "./sessions.js";
import { readStats, type Stats, type StatsQuery } from "./stats.js";
import type { WorkflowOf } from "./typed-workflow.js";
import { openWorkflow } from "./workflow.js";

/** A whole workspace: every workflow in it, on one store. */
export interface Runtime extends SessionControl {
  /** The options in force, the config file's included. */
  readonly options: ResolvedOptions;
  /** The environment, over the workspace's `.env`. */
  readonly env: Environment;
  readonly store: SessionStore;
  readonly sessions: Sessions;
  /** The slugs of the workflow folders. */
  workflows(): string[];
  /** Loads a workflow, or the only one. Throws `WorkflowLoadError` or `UnknownWorkflowError`. */
  workflow<Slug extends string = OnlyWorkflow>(slug?: Slug): Promise<WorkflowOf<Slug>>;
  /** TypeScript declarations of every workflow's triggers, variables and tools, as `archmax types` writes them. */
  declarations(): Promise<string>;
  /** Every problem of a workflow as its files stand now. */
  validate(slug: string): Promise<Diagnostic[]>;
  /** The same, with the definition if there are no errors. It does not replace the one in use. */
  inspect(slug: string): Promise<Inspection>;
  /** The tools, guards, skills and mounts in force, each with its cause, and the prompt. */
  explain(target: ExplainTarget): Promise<Explanation>;
  /** Which calls in a file of recorded conversations a workflow's rules would have blocked. It changes nothing. */
  audit(options: AuditOptions): Promise<AuditReport>;
  /**
   * Reads the workspace again. A workflow that has become invalid keeps its last good definition; its errors are returned.
   * Pending decisions whose approvers were edited move to the new approvers.
   */
  reload(options?: ReloadOptions): Promise<Diagnostic[]>;
  /** What has happened in each workflow, in every process on the store. */
  stats(query?: StatsQuery): Promise<Stats>;
  /** The same for all time, in Prometheus's text format. */
  metrics(): Promise<string>;
  /** The model that a role and an id resolve to. */
  model(role: ModelRole, id?: string): Model;
  /**
   * For a server or a worker. From now on an outage puts aside the turns that nobody waits on, for it to `resume` later,
   * and notices that any process has left are sent. `url` is where it listens.
   */
  serve(server: Assembly["served"]): void;
  /** For a server: deletes the private contexts that a crash has left behind, and notices that can never be sent. */
  tidy(): Promise<void>;
  /** Calls back with each event of this process's turns. Returns the function that stops it. */
  subscribe(listener: (event: RuntimeEvent) => void): () => void;
  /** Takes no more work, and waits up to `graceMs` (30 s) for running turns. Any still running are left to be resumed. */
  close(options?: { graceMs?: number }): Promise<void>;
}

export async function createRuntime<Schemas extends ToolSchemas>(
  options: AgentOptions<Schemas> = {},
): Promise<Runtime> {
  return runtimeOf(await assemble(await resolveOptions(options as AgentOptions)));
}

export function runtimeOf(assembly: Assembly): Runtime {
  const { options, env, host, bus, model, reload, close } = assembly;
  const workflows = (): string[] => listWorkflows(options.rootDir);

  function onlyWorkflow(): string {
    const [only, ...others] = workflows();
    if (only !== undefined && others.length === 0) return only;
    throw new InvalidInputError(
      only === undefined
        ? `${options.rootDir} has no workflows/<slug>/workflow.yaml. Run 'archmax init', or name the workspace with --root.`
        : `Say which workflow: the workspace has ${quoted([only, ...others])}.`,
    );
  }

  return {
    ...sessionControl(assembly),
    options,
    env,
    store: host.store,
    sessions: openSessions(assembly),
    workflows,
    workflow: async <Slug>(slug?: Slug & string) =>
      (await openWorkflow(assembly, slug ?? options.workflow ?? onlyWorkflow())) as WorkflowOf<Slug>,
    async declarations() {
      const { declarationsOf } = await import("../explain/declarations.js");
      const slugs = workflows().length > 0 ? workflows() : [onlyWorkflow()];
      return declarationsOf(await Promise.all(slugs.map(host.definition)), [...host.tools.values()]);
    },
    validate: async (slug) => (await assembly.inspect(slug)).diagnostics,
    inspect: assembly.inspect,
    explain: async (target) => (await import("./explain.js")).explain(assembly, target),
    async audit(asked) {
      const { audit } = await import("../audit/audit.js");
      const variables = { ...options.variables, ...asked.variables };
      return assembly.track(() => audit(host, options.audit, { ...asked, variables }));
    },
    async reload(reloadOptions) {
      const problems = await reload(reloadOptions);
      await assembly.track(() => amendDecisions(host));
      return problems;
    },
    stats: (query = {}) => readStats(host, workflows(), query),
    metrics: async () => (await import("./prometheus.js")).prometheusText(host, workflows()),
    model,
    serve(server) {
      host.isServing = true;
      Object.assign(assembly.served, server);
      assembly.notifier?.start();
    },
    tidy: () =>
      assembly.track(async () => void (await Promise.all([host.contexts.forgetOrphans(), assembly.notifier?.tidy()]))),
    subscribe: (listener) => bus.subscribe((event) => listener(event)),
    close,
  };
}
