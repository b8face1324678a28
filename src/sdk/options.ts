import { resolve } from "node:path";
import type { AuditHook } from "../audit/options.js";
import { ConfigurationError } from "../base/errors.js";
import type { McpServerOptions } from "../mcp/server-options.js";
import type { AiSdkLanguageModel } from "../model/ai-sdk.js";
import { isPricing, type Pricing } from "../model/cost.js";
import type { Model } from "../model/port.js";
import type { NotifyOptions } from "../notify/receivers.js";
import type { PolicyRule } from "../policy/scope.js";
import type { ToolMock } from "../runtime/host.js";
import type { RuntimeEvent } from "../session/events.js";
import { nearest } from "../spec/suggest.js";
import type { SessionStore } from "../store/port.js";
import type { TelemetryOptions } from "../telemetry/tracing.js";
import type { HostTools } from "../tools/host-tool.js";
import { type Environment, loadConfigFile } from "../workspace/config.js";
import type { MountOption } from "../workspace/mounts.js";
import type { ServerConfig } from "./server-options.js";

export type ModelRole = "agent" | "grader" | "judge";

/** Any AI SDK language model, or your own implementation of the model port. */
export type LanguageModel = AiSdkLanguageModel | Model;

export type ToolSchemas = Record<string, unknown>;

export interface RuntimeOptions<Schemas extends ToolSchemas = ToolSchemas> {
  workspace?: {
    /** The workspace folder. The current directory unless given. */
    rootDir?: string;
    /** Folders, files and other backends that workflows may reach, by the path that they appear under. */
    mounts?: Record<string, MountOption>;
    /** Where sessions are kept: SQLite in `sessions/` unless given. A store that you pass is yours to close. */
    sessionStore?: SessionStore;
  };
  /** `false` ignores the workspace's `archmax.config` file, whose options otherwise lie under these. */
  config?: boolean;
  /** Read in place of `process.env`, over the workspace's `.env`. */
  env?: Environment;
  /** Sent on every call of the agent's model, after AGENTS.md. */
  systemPrompt?: string;
  /** The model for every role and state. It outranks every id that a workflow declares. */
  model?: LanguageModel;
  /** Called once for each role and id. `id` is the state's `model`, else `settings.model`, or one of the fallbacks. */
  modelFactory?: (role: ModelRole, env: Environment, id: string | undefined) => LanguageModel | undefined;
  /** The most requests that this process has in flight to one model endpoint: 1,000 unless given. The rest wait. */
  maxModelCalls?: number;
  tools?: HostTools<Schemas>;
  /** MCP servers by name. Each of their tools becomes the host tool `<server>__<tool>`. */
  mcpServers?: Record<string, McpServerOptions>;
  /** Tools that every state has, unless it or its workflow forbids them. */
  essentialTools?: readonly string[];
  policyRules?: readonly PolicyRule[];
  /** US dollars per million tokens, in place of the `ARCHMAX_PRICE_*` variables. */
  pricing?: Pricing;
  /** Stands in for the time. A date string, such as `2030-01-31`, stops it there. */
  clock?: string | (() => Date | number | string);
  /** A listener that throws or rejects is reported, and does not disturb the session. */
  onEvent?: (event: RuntimeEvent) => void;
  /** Who is sent a webhook when a decision waits or ends, a turn ends, or a session needs someone. */
  notify?: readonly NotifyOptions[];
  /** Where people reach the console, for the link in a notice. The address that the server listens on unless given. */
  consoleUrl?: string;
  /** Spans and metrics are made whenever an OpenTelemetry provider of them is registered. */
  telemetry?: TelemetryOptions;
  /** Prepares the tools for each conversation of an audit, and hears of its writes. */
  audit?: AuditHook;
  /** For tests: answers a call in the tool's place. */
  mockTool?: ToolMock;

  /** The trigger of a firing that names none. `manual` unless given. */
  trigger?: string | { id: string };
  /** Seeds for every firing, under the firing's own. */
  variables?: Record<string, unknown>;
  /** A dotted path into a firing's variables that gives its session id. */
  sessionPath?: string;
}

export interface AgentOptions<Schemas extends ToolSchemas = ToolSchemas> extends RuntimeOptions<Schemas>, ServerConfig {
  /** The workflow's slug. It may be left out when the workspace has only one. */
  workflow?: string;
}

/** For `archmax.config.ts`: checks the options, and types each tool's `input` from its schema. */
export function defineConfig<Schemas extends ToolSchemas>(options: AgentOptions<Schemas>): AgentOptions<Schemas> {
  return options;
}

type Kind = "object" | "array" | "string" | "function" | "boolean" | "number";

const OPTION_KINDS: Record<keyof AgentOptions, Kind> = {
  workflow: "string",
  workspace: "object",
  config: "boolean",
  env: "object",
  systemPrompt: "string",
  model: "object",
  modelFactory: "function",
  maxModelCalls: "number",
  tools: "object",
  mcpServers: "object",
  essentialTools: "array",
  policyRules: "array",
  pricing: "object",
  clock: "function",
  onEvent: "function",
  notify: "array",
  consoleUrl: "string",
  telemetry: "object",
  audit: "function",
  mockTool: "function",
  trigger: "object",
  variables: "object",
  sessionPath: "string",
  connections: "object",
  authenticate: "function",
  users: "object",
};

const TOOLS_FORM =
  "'tools' must be an object that maps each tool's name to its definition. " +
  'Write it like tools: { get_order: { description: "…", inputSchema, handler: (input) => result } }.';

const WORKSPACE_KINDS: Record<string, Kind> = { rootDir: "string", mounts: "object", sessionStore: "object" };

export type ResolvedOptions = Omit<AgentOptions, "clock"> & { rootDir: string; clock?: () => number };

/** The caller's options over the config file's. Tools, mounts, rules and listeners add up; the rest replace. */
export async function resolveOptions(given: AgentOptions): Promise<ResolvedOptions> {
  checkOptions(given, "The options");
  const rootDir = resolve(given.workspace?.rootDir ?? ".");
  const file = given.config === false ? undefined : await loadConfigFile(rootDir);
  if (!file) return { ...given, rootDir, clock: clockOf(given.clock) };

  const config: AgentOptions = file.config;
  checkOptions(config, file.name);
  return {
    ...config,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    rootDir,
    clock: clockOf(given.clock ?? config.clock),
    // A factory that the caller passes must not be outranked by the file's model.
    model: given.model ?? (given.modelFactory ? undefined : config.model),
    workspace: {
      mounts: { ...config.workspace?.mounts, ...given.workspace?.mounts },
      sessionStore: given.workspace?.sessionStore ?? config.workspace?.sessionStore,
    },
    tools: { ...config.tools, ...given.tools },
    essentialTools: [...new Set([...(config.essentialTools ?? []), ...(given.essentialTools ?? [])])],
    policyRules: [...new Set([...(config.policyRules ?? []), ...(given.policyRules ?? [])])],
    onEvent: both(config.onEvent, given.onEvent),
  };
}

function clockOf(clock: AgentOptions["clock"]): ResolvedOptions["clock"] {
  if (clock === undefined) return undefined;
  if (typeof clock === "function") return () => timeOf(clock());
  const time = timeOf(clock);
  return () => time;
}

function timeOf(reading: Date | number | string): number {
  const time = new Date(reading).getTime();
  if (Number.isFinite(time)) return time;
  throw new ConfigurationError(
    `The clock gives '${reading}', which is not a time. Write it like 2030-01-31T09:00:00Z.`,
  );
}

function both(first: AgentOptions["onEvent"], second: AgentOptions["onEvent"]): AgentOptions["onEvent"] {
  if (!first || !second || first === second) return first ?? second;
  return (event) => Promise.all([first, second].map(async (listener) => listener(event)));
}

/** A misspelt `policyRules` that was ignored would leave a workflow ungoverned, so nothing is. */
function checkOptions(options: AgentOptions, where: string): void {
  if (Array.isArray(options.tools) || options.tools instanceof Map) {
    throw new ConfigurationError(`${where}: ${TOOLS_FORM}`);
  }
  const kinds = { ...OPTION_KINDS };
  for (const name of ["clock", "trigger"] as const) if (typeof options[name] === "string") kinds[name] = "string";
  checkKinds(options, kinds, where, "");
  checkKinds(options.workspace ?? {}, WORKSPACE_KINDS, where, "workspace.");
  checkKinds(options.telemetry ?? {}, { captureContent: "boolean" }, where, "telemetry.");
  for (const rule of options.policyRules ?? []) {
    if (typeof rule?.id !== "string" || typeof rule.deny !== "function") {
      throw new ConfigurationError(`${where}: each of policyRules must be { id, deny(call) }.`);
    }
  }
  if (options.consoleUrl !== undefined && !/^https?:\/\/[^\s|<>#?]+$/.test(options.consoleUrl)) {
    throw new ConfigurationError(`${where}: consoleUrl must be an address such as https://desk.example.com.`);
  }
  const { pricing } = options;
  if (pricing && !isPricing(pricing)) {
    throw new ConfigurationError(
      `${where}: pricing must be { input, output, cacheRead?, cacheWrite? }, in USD per million tokens, or one such for each model id and for 'default'.`,
    );
  }
}

function checkKinds(options: object, kinds: Record<string, Kind>, where: string, prefix: string): void {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(kinds, name)) {
      const meant = nearest(name, Object.keys(kinds));
      const remedy = meant ? `Did you mean '${meant}'?` : `The options are ${Object.keys(kinds).join(", ")}.`;
      throw new ConfigurationError(`${where}: there is no option '${prefix}${name}'. ${remedy}`);
    }
    const kind = Array.isArray(value) ? "array" : value === null ? "null" : typeof value;
    if (value !== undefined && kind !== kinds[name]) {
      throw new ConfigurationError(`${where}: '${prefix}${name}' must be of type ${kinds[name]}, not ${kind}.`);
    }
  }
}
