// Wires a workspace, a store, a sandbox and models into the host that the runtime works through.

import { setMaxListeners } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { ConfigurationError } from "../base/errors.js";
import type { McpTools } from "../mcp/client.js";
import { priceList } from "../model/cost.js";
import { readModelSettings } from "../model/environment.js";
import { Outages } from "../model/outages.js";
import type { Model } from "../model/port.js";
import type { OpenNotifier } from "../notify/notifier.js";
import { TurnSuspendedError } from "../runtime/errors.js";
import type { Host } from "../runtime/host.js";
import { PrivateContexts } from "../runtime/log/private-contexts.js";
import { SessionCache } from "../runtime/log/reading.js";
import { Meter } from "../runtime/meter.js";
import { createSandbox } from "../sandbox/pool.js";
import { sharedScheduler } from "../sandbox/scheduler.js";
import type { Diagnostic } from "../spec/diagnostics.js";
import type { Definition } from "../spec/machine.js";
import { DEFAULT_TOOLS } from "../spec/tool-names.js";
import { flushTelemetry, recordModelCall, tracing } from "../telemetry/tracing.js";
import { builtInTools } from "../tools/built-in.js";
import { prepareHostTools } from "../tools/prepare-host-tool.js";
import { type Environment, loadEnvironment } from "../workspace/config.js";
import { inspectWorkflow, listWorkflows, loadDefinition, type WorkspaceFacts } from "../workspace/definition.js";
import { openMounts } from "../workspace/mounts.js";
import { readOptionalText } from "../workspace/read-text.js";
import { loadSkills, type Skills } from "../workspace/skills.js";
import { restoreDefinition } from "../workspace/snapshot.js";
import { contextKeySources, openDefaultStore } from "./default-store.js";
import { EventBus } from "./event-bus.js";
import { modelLanes, modelResolver } from "./models.js";
import type { ModelRole, ResolvedOptions } from "./options.js";
import { relayEvent } from "./session-events.js";
import { Feeds } from "./session-feed.js";

const DEFAULT_GRACE_MS = 30_000;
const DEFAULT_CONSOLE_URL = "http://127.0.0.1:8787";

/** One for the process, so that its limits on idle REPLs are the process's. */
const sandbox = createSandbox(sharedScheduler);

export interface ReloadOptions {
  /** The workflows to read, in place of all that have been used. */
  only?: readonly string[];
  /** Hears all the diagnostics of each. */
  onRead?(workflow: string, diagnostics: Diagnostic[]): void;
}

export interface Assembly {
  host: Host;
  options: ResolvedOptions;
  env: Environment;
  bus: EventBus;
  feeds: Feeds;
  notifier: OpenNotifier | undefined;
  /** What a server has said of itself. */
  served: { url?: string; report?: (message: string) => void };
  model(role: ModelRole, id: string | undefined): Model;
  /** The definition in use, once `host.definition` has loaded it. */
  loaded: ReadonlyMap<string, Definition>;
  inspect(workflow: string): ReturnType<typeof inspectWorkflow>;
  reload(options?: ReloadOptions): Promise<Diagnostic[]>;
  /** Runs an operation that `close` waits for. */
  track<Result>(operation: () => Promise<Result>): Promise<Result>;
  close(options?: { graceMs?: number }): Promise<void>;
}

export async function assemble(options: ResolvedOptions): Promise<Assembly> {
  const { rootDir, mcpServers = {} } = options;
  if (!statSync(rootDir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new ConfigurationError(
      `There is no workspace folder at ${rootDir}. Name one with --root (workspace.rootDir in the SDK).`,
    );
  }
  if (Object.keys(mcpServers).length === 0) return wire(options);
  const { connectMcpServers } = await import("../mcp/client.js");
  const mcp = await connectMcpServers(mcpServers, rootDir);
  return wire(options, mcp).catch(async (error) => {
    await mcp.close();
    throw error;
  });
}

async function wire(options: ResolvedOptions, mcp?: McpTools): Promise<Assembly> {
  const { rootDir, clock, essentialTools = [] } = options;
  const env = loadEnvironment(rootDir, options.env);
  const settings = readModelSettings(env);
  const model = modelResolver(options, env, settings);
  const tools = await prepareHostTools(options.tools ?? {});
  // A tool of the host's own stands in for a server's of the same name.
  for (const [name, tool] of await prepareHostTools(mcp?.tools)) if (!tools.has(name)) tools.set(name, tool);
  // `mcpServers: {}` switches off the config's servers, whose tools are then rightly absent.
  const isSwitchedOff = (name: string): boolean => options.mcpServers !== undefined && !mcp && name.includes("__");
  const missing = essentialTools.find(
    (name) => !tools.has(name) && !DEFAULT_TOOLS.includes(name) && !isSwitchedOff(name),
  );
  if (missing !== undefined)
    throw new ConfigurationError(
      `essentialTools names '${missing}', which is not among the tools. Add it, or remove the name.`,
    );

  const now = clock ?? Date.now;
  const bus = new EventBus(now);
  const { onEvent } = options;
  if (onEvent) bus.subscribe((event) => onEvent(event));
  const shutdown = new AbortController();
  setMaxListeners(0, shutdown.signal);
  const loaded = new Map<string, Definition>();
  const loading = new Map<string, Promise<Definition>>();
  const operations = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;
  let skills = loadSkills(rootDir);

  const workspace = readWorkspace(options, tools, skills);
  const modelLane = modelLanes(options.maxModelCalls);
  const receivers = options.notify?.length
    ? (await import("../notify/receivers.js")).receiversOf(options.notify, env)
    : undefined;
  const store = options.workspace?.sessionStore ?? (await openDefaultStore(rootDir, env));
  const served: Assembly["served"] = {};
  const notifier =
    receivers &&
    (await import("../notify/notifier.js")).openNotifier({
      outbox: store.outbox,
      receivers,
      now,
      consoleUrl: () => options.consoleUrl ?? served.url ?? DEFAULT_CONSOLE_URL,
      report: (message) => (served.report ? served.report(message) : bus.emit(undefined, { type: "warning", message })),
    });
  const host: Host = {
    notifier,
    ...workspace,
    store,
    contexts: new PrivateContexts(store, contextKeySources(rootDir, env, store)),
    cache: new SessionCache(),
    sandbox,
    tools,
    pricesOf: priceList(options.pricing, settings.prices),
    shutdown: shutdown.signal,
    definition: async (workflow) => loaded.get(workflow) ?? loading.get(workflow) ?? load(workflow),
    restore: restoreDefinition,
    models(machine, state) {
      const ids = [state.model ?? machine.settings.model, ...machine.settings.fallbackModels];
      return [...new Set(ids.map((id) => model(state.type === "grader" ? "grader" : "agent", id)))];
    },
    sequential: options.model !== undefined && model("agent", undefined).sequential === true,
    isServing: false,
    outages: new Outages(),
    modelLane,
    meter: new Meter(store.figures, now),
    now,
    observed: () => bus.observed,
    emit(session, event, ts) {
      bus.emit(session, event, ts);
      if (session) relayEvent(host, session, event);
    },
    mock: options.mockTool,
    trace: tracing(options.telemetry, env),
    recordModelCall,
  };

  const propertiesOf = (tool: string): Record<string, { type?: string[] } | undefined> =>
    Object((tools.get(tool) ?? builtInTools.get(tool))?.parameters.properties);
  const facts = (): WorkspaceFacts => ({
    tools: new Set(tools.keys()),
    argumentsOf(tool) {
      const names = Object.keys(propertiesOf(tool));
      return names.length > 0 ? names : undefined;
    },
    typesOf(tool, argument) {
      const type = propertiesOf(tool)[argument]?.type;
      return type && [type].flat();
    },
    requiredOf: (tool) => tools.get(tool)?.parameters.required as string[] | undefined,
    readOnlyTools: new Set([...tools.values()].filter(({ readOnly }) => readOnly).map(({ name }) => name)),
    // Listing opens every workflow's folder, and few checks ask.
    get workflows() {
      return listWorkflows(rootDir);
    },
    mounts: new Set(host.policy.mounts.keys()),
    skills: new Set([...skills.skills.keys(), ...skills.broken.keys()]),
    brokenSkills: skills.broken,
    essentialTools,
    priced: host.pricesOf !== undefined,
  });

  /** A workflow's warnings are announced when it is first loaded. */
  function use(workflow: string, definition: Definition, warnings: Diagnostic[]): void {
    for (const { file, line, message } of loaded.has(workflow) ? [] : warnings)
      bus.emit(undefined, { type: "warning", message: `${file}:${line}: ${message}`, file });
    loaded.set(workflow, definition);
  }

  function load(workflow: string): Promise<Definition> {
    const definition = loadDefinition(rootDir, workflow, facts())
      .then(({ definition, warnings }) => {
        use(workflow, definition, warnings);
        return definition;
      })
      .finally(() => loading.delete(workflow));
    loading.set(workflow, definition);
    return definition;
  }

  async function drain(graceMs: number): Promise<void> {
    const timer = setTimeout(() => shutdown.abort(), graceMs);
    await Promise.allSettled(operations);
    clearTimeout(timer);
    shutdown.abort();
    await Promise.all([mcp?.close(), notifier?.close(), flushTelemetry(), host.meter.save()]);
    if (!options.workspace?.sessionStore) await host.store.close();
  }

  return {
    host,
    options,
    env,
    bus,
    feeds: new Feeds(store),
    notifier,
    served,
    model,
    loaded,
    inspect: (workflow) => inspectWorkflow(rootDir, workflow, facts()),
    async reload({ only, onRead } = {}) {
      skills = loadSkills(rootDir);
      Object.assign(host, readWorkspace(options, tools, skills));
      const problems: Diagnostic[] = [];
      const known = facts();
      const present = new Set(known.workflows);
      for (const workflow of loaded.keys()) if (!present.has(workflow)) loaded.delete(workflow);
      for (const workflow of only?.filter((slug) => present.has(slug)) ?? loaded.keys()) {
        const { definition, diagnostics } = await inspectWorkflow(rootDir, workflow, known);
        if (definition) use(workflow, definition, diagnostics);
        onRead?.(workflow, diagnostics);
        problems.push(...diagnostics.filter(({ severity }) => severity === "error"));
      }
      return problems;
    },
    async track(operation) {
      if (closing) throw new TurnSuspendedError();
      const running = operation();
      operations.add(running);
      try {
        return await running;
      } finally {
        operations.delete(running);
      }
    },
    close({ graceMs = DEFAULT_GRACE_MS } = {}) {
      closing ??= drain(graceMs);
      return closing;
    },
  };
}

function readWorkspace(
  options: ResolvedOptions,
  tools: Host["tools"],
  { skills }: Skills,
): Pick<Host, "mounts" | "policy" | "text"> {
  const { rootDir, systemPrompt, essentialTools = [], policyRules = [] } = options;
  const mounts = openMounts(rootDir, options.workspace?.mounts, skills.keys());
  return {
    mounts,
    text: { persona: readOptionalText(join(rootDir, "AGENTS.md")), systemPrompt, skills },
    policy: {
      tools: new Map(Array.from(tools, ([name, tool]) => [name, tool.paths])),
      essentialTools,
      skills: new Set(skills.keys()),
      mounts: mounts.policy,
      rules: policyRules,
    },
  };
}
