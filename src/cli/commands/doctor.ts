import { ArchmaxError } from "../../base/errors.js";
import type { Model } from "../../model/port.js";
import type { ModelRole } from "../../sdk/options.js";
import type { Runtime } from "../../sdk/runtime.js";
import type { ModelOptions } from "../../spec/machine.js";
import { openSqliteStore } from "../../store/sqlite/index.js";
import type { Context } from "../context.js";
import { type Check, checkModel } from "../doctor/check-model.js";
import { counted, type Span, stderr, stdout } from "../terminal.js";

/** A model as a state would ask for it. */
interface Use {
  role: ModelRole;
  id: string | undefined;
  options: ModelOptions;
}

interface Report {
  model: string;
  modelOptions: ModelOptions;
  checks: Check[];
}

const MARKS: Record<Check["status"], Span> = {
  ok: ["green", "✓"],
  warning: ["yellow", "!"],
  failed: ["red", "✗"],
  skipped: ["dim", "-"],
};

export async function run(context: Context<{ model?: string }>): Promise<number> {
  const { model: named, json } = context.options;
  const { signal } = context;
  // It needs the workspace's settings, and none of its sessions or MCP servers.
  const sessionStore = openSqliteStore({ memory: true });
  const runtime = await context.runtime({ mcpServers: {}, workspace: { sessionStore } });
  const uses: Use[] = named === undefined ? await usesIn(runtime) : [{ role: "agent", id: named, options: {} }];

  const reports = new Map<string, Report>();
  for (const { role, id, options: modelOptions } of uses) {
    const model = resolved(runtime, role, id);
    const name = (model instanceof Error ? (id ?? runtime.env.ARCHMAX_MODEL) : model.id) || "no model";
    const title = Object.keys(modelOptions).length > 0 ? `${name} ${JSON.stringify(modelOptions)}` : name;
    if (reports.has(title)) continue;
    if (!json) stdout.line(["bold", title]);
    const checks: Check[] =
      model instanceof Error
        ? [{ name: "connection", status: "failed", detail: model.message }]
        : await checkModel(model, modelOptions, signal);
    reports.set(title, { model: name, modelOptions, checks });
    if (!json)
      for (const check of checks) stdout.line("  ", MARKS[check.status], ` ${check.name.padEnd(16)} `, check.detail);
  }

  const models = [...reports.values()];
  const count = (status: Check["status"]): number =>
    models.flatMap(({ checks }) => checks).filter((check) => check.status === status).length;
  const ok = count("failed") === 0;
  context.result({ ok, models }, () => {
    stdout.line(
      MARKS[ok ? "ok" : "failed"],
      ` ${counted(count("failed"), "failure")}, ${counted(count("warning"), "warning")}`,
    );
  });
  return ok ? 0 : 1;
}

/** What each agent and grader state asks for, fallbacks included; or the default model, where none does. */
async function usesIn(runtime: Runtime): Promise<Use[]> {
  const uses: Use[] = [];
  for (const slug of runtime.workflows()) {
    const machine = (await runtime.inspect(slug)).definition?.machine;
    if (!machine) {
      stderr.line(
        ["yellow", "warning: "],
        `'${slug}' has errors, so its models are not checked. Run 'archmax validate'.`,
      );
      continue;
    }
    const { settings, states } = machine;
    for (const { type: role, model, modelOptions } of states.values()) {
      if (role !== "agent" && role !== "grader") continue;
      const options = { ...settings.modelOptions, ...modelOptions };
      for (const id of [model ?? settings.model, ...settings.fallbackModels]) uses.push({ role, id, options });
    }
  }
  return uses.length > 0 ? uses : [{ role: "agent", id: undefined, options: {} }];
}

function resolved(runtime: Runtime, role: ModelRole, id: string | undefined): Model | ArchmaxError {
  try {
    return runtime.model(role, id);
  } catch (error) {
    if (error instanceof ArchmaxError) return error;
    throw error;
  }
}
