// The workflows being served: their triggers, and their graphs.
import { z } from "zod";
import { nextTick } from "../../engine/schedules.js";
import type { ToolCaller } from "../../explain/tool-callers.js";
import type { Workflow } from "../../sdk/workflow.js";
import { describeGuarantee } from "../../spec/check-guarantees.js";
import { scheduleFaults } from "../../spec/check-triggers.js";
import { describeRule } from "../../spec/describe-rule.js";
import { type Diagnostic, stopsLoad } from "../../spec/diagnostics.js";
import type { SignatureEntry, State, Trigger } from "../../spec/machine.js";
import { isBuiltIn } from "../../spec/tool-names.js";
import type { CatalogEntry } from "../catalog.js";
import { route, type Services } from "../route.js";
import { openObject, transition } from "./session-schemas.js";

const optionalText = z.string().optional();
const texts = z.array(z.string());
const signature = z.array(openObject<SignatureEntry>());

const triggerSchema = z.object({
  id: z.string(),
  entry: z.string(),
  description: optionalText,
  requires: signature,
  accepts: signature,
  returns: signature,
  schedule: optionalText,
  timezone: optionalText.describe("The schedule's: UTC, unless the trigger names another."),
  nextAt: optionalText.describe("When the schedule next fires."),
  connection: optionalText,
  webhook: z.object({ path: z.string(), open: z.boolean() }).optional(),
  warnings: texts.describe("Why its schedule or its webhook can never fire it, if that is so."),
});

const toolSchema = z.object({
  name: z.string(),
  callers: z.array(openObject<ToolCaller>()),
  rules: texts,
  guarantees: texts,
});

const detailSchema = z.object({
  instructions: optionalText,
  model: optionalText,
  tools: texts.describe("The tools on offer, controls included."),
  guards: texts.describe("One line for each limit on a tool's arguments or paths."),
  skills: texts,
  mounts: z.array(z.object({ mount: z.string(), writable: z.boolean() })),
  requires: texts,
  locks: texts,
  budget: openObject<State["budget"]>(),
  approvers: texts,
  evidence: texts,
  script: z.object({ path: z.string(), source: z.string() }).optional(),
  before: texts,
  after: texts,
});

const stateSchema = z.object({
  slug: z.string(),
  type: z.enum(["agent", "human", "grader", "code"]),
  title: optionalText,
  summary: optionalText,
  transitions: z.array(transition),
  onError: optionalText,
  timeout: z.object({ afterMs: z.number(), to: z.string() }).optional(),
  detail: detailSchema.optional(),
});

const summarySchema = z.object({
  slug: z.string(),
  title: optionalText,
  disabled: z.boolean(),
  status: z.enum(["ok", "stale", "invalid"]).describe("Stale: its files have errors, so its last good version runs."),
  triggers: z.array(triggerSchema),
});

const workflowSchema = summarySchema.extend({
  instructions: optionalText,
  states: z.array(stateSchema),
  tools: z.array(toolSchema).optional().describe("Each tool that can be called, or that a rule or guarantee names."),
  guarantees: texts.describe("What has been proved about it, each as a sentence."),
  diagnostics: z.array(openObject<Diagnostic>()),
});

export type TriggerView = z.output<typeof triggerSchema>;
export type ToolView = z.output<typeof toolSchema>;
export type StateDetail = z.output<typeof detailSchema>;
export type StateView = z.output<typeof stateSchema>;
export type WorkflowSummary = z.output<typeof summarySchema>;
export type WorkflowView = z.output<typeof workflowSchema>;

export const workflowRoutes = [
  route(
    "GET /v1/workflows",
    {
      id: "listWorkflows",
      summary: "The workflows and their triggers",
      needs: "read",
      shows: "workflows",
      answers: { 200: z.object({ workflows: z.array(summarySchema) }) },
    },
    async (_, services) => ({ workflows: services.catalog.entries().map((entry) => workflowSummary(entry, services)) }),
  ),

  route(
    "GET /v1/workflows/:slug",
    {
      id: "getWorkflow",
      summary: "A workflow's graph",
      needs: "read",
      shows: "workflow",
      answers: { 200: workflowSchema },
    },
    async ({ params }, services) => workflowView(services.catalog.entry(params.slug), services),
  ),
];

function workflowSummary({ slug, workflow, diagnostics }: CatalogEntry, services: Services): WorkflowSummary {
  if (!workflow) return { slug, disabled: false, status: "invalid", triggers: [] };
  const { title, disabled, triggers } = workflow.machine;
  const status = diagnostics.some(stopsLoad) ? "stale" : "ok";
  return {
    slug,
    title,
    disabled,
    status,
    triggers: Array.from(triggers.values(), (trigger) => triggerView(workflow, trigger, services)),
  };
}

function workflowView(entry: CatalogEntry, services: Services): WorkflowView {
  const { workflow } = entry;
  const shown = { ...workflowSummary(entry, services), diagnostics: entry.diagnostics };
  if (!workflow) return { ...shown, states: [], guarantees: [] };
  const { states, instructions, guarantees } = workflow.machine;
  return {
    ...shown,
    instructions,
    tools: toolViews(workflow),
    guarantees: guarantees.map(describeGuarantee),
    states: Array.from(states.values(), (state) => ({ ...stateView(state), detail: stateDetail(workflow, state) })),
  };
}

function triggerView({ slug, machine }: Workflow, trigger: Trigger, { connections, runtime }: Services): TriggerView {
  const { id, entry, description, requires, accepts, returns, schedule, timezone = "UTC", connection } = trigger;
  const warnings = scheduleFaults(trigger).map(([, message]) => message);
  const view: TriggerView = { id, entry, description, requires, accepts, returns, schedule, connection, warnings };
  if (schedule !== undefined) view.timezone = timezone;
  if (schedule !== undefined && warnings.length === 0 && !machine.disabled) {
    const next = nextTick({ cron: schedule, timezone }, Number(runtime.options.clock?.() ?? Date.now()));
    if (Number.isFinite(next)) view.nextAt = new Date(next).toISOString();
    else warnings.push(`The schedule '${schedule}' has no time left to come.`);
  }
  if (connection !== undefined) {
    const isConnected = connections.has(connection);
    view.webhook = { path: `/hooks/${slug}/${encodeURIComponent(id)}`, open: isConnected && !machine.disabled };
    if (!isConnected) warnings.push(`Its webhook is closed, because the config's connections have no '${connection}'.`);
  }
  return view;
}

/** The host's tools and the sub-workflows first, and then the built-in ones. */
function toolViews(workflow: Workflow): ToolView[] {
  const { rules, guarantees } = workflow.machine;
  const callers = workflow.toolCallers();
  const named = [...guarantees.flatMap(({ tool }) => tool ?? []), ...rules.flatMap(({ tools }) => tools)];
  return [...new Set([...named, ...[...callers.keys()].sort()])]
    .sort((left, right) => Number(isBuiltIn(left)) - Number(isBuiltIn(right)))
    .map((name) => ({
      name,
      callers: callers.get(name) ?? [],
      rules: rules.filter(({ tools }) => tools.includes(name)).map(describeRule),
      guarantees: guarantees.filter(({ tool }) => tool === name).map(describeGuarantee),
    }));
}

function stateView({ slug, type, title, summary, transitions, onError, timeout }: State): StateView {
  return { slug, type, title, summary, transitions, onError, timeout };
}

function stateDetail(workflow: Workflow, state: State): StateDetail {
  const { instructions, model, requires, locks, budget, approvers, evidence, script } = state;
  return {
    instructions,
    model,
    ...workflow.reach(state.slug),
    requires,
    locks,
    budget,
    approvers,
    evidence,
    script: script === undefined ? undefined : { path: script, source: workflow.definition.scripts.get(script) ?? "" },
    before: state.before.map((hook) => hook.script),
    after: state.after.map((hook) => hook.script),
  };
}
