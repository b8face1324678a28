// The workflows being served: their triggers, and their graphs.
import { z } from "zod";
import type { Workflow } from "../../sdk/workflow.js";
import { describeGuarantee } from "../../spec/check-guarantees.js";
import { type Diagnostic, stopsLoad } from "../../spec/diagnostics.js";
import type { SignatureEntry, State, Trigger } from "../../spec/machine.js";
import type { CatalogEntry } from "../catalog.js";
import { route } from "../route.js";
import { openObject, transition } from "./session-schemas.js";

const optionalText = z.string().optional();
const texts = z.array(z.string());
const signature = z.array(openObject<SignatureEntry>());

const triggerSchema = z.object({
  id: z.string(),
  entry: z.string(),
  description: optionalText,
  requires: signature,
  returns: signature,
  schedule: optionalText,
  timezone: optionalText,
  connection: optionalText,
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
  guarantees: texts.describe("What has been proved about it, each as a sentence."),
  diagnostics: z.array(openObject<Diagnostic>()),
});

export type TriggerView = z.output<typeof triggerSchema>;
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
    async (_, { catalog }) => ({ workflows: catalog.entries().map(workflowSummary) }),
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
    async ({ params }, { catalog }) => workflowView(catalog.entry(params.slug)),
  ),
];

function workflowSummary({ slug, workflow, diagnostics }: CatalogEntry): WorkflowSummary {
  if (!workflow) return { slug, disabled: false, status: "invalid", triggers: [] };
  const { title, disabled, triggers } = workflow.machine;
  const status = diagnostics.some(stopsLoad) ? "stale" : "ok";
  return { slug, title, disabled, status, triggers: Array.from(triggers.values(), triggerView) };
}

function workflowView(entry: CatalogEntry): WorkflowView {
  const { workflow } = entry;
  const shown = { ...workflowSummary(entry), diagnostics: entry.diagnostics };
  if (!workflow) return { ...shown, states: [], guarantees: [] };
  const { states, instructions, guarantees } = workflow.machine;
  return {
    ...shown,
    instructions,
    guarantees: guarantees.map(describeGuarantee),
    states: Array.from(states.values(), (state) => ({ ...stateView(state), detail: stateDetail(workflow, state) })),
  };
}

function triggerView(trigger: Trigger): TriggerView {
  const { id, entry, description, requires, returns, schedule, timezone, connection } = trigger;
  return { id, entry, description, requires, returns, schedule, timezone, connection };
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
