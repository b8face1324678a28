import { ArrowRight, MousePointerClick, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { StateDetail, WorkflowView } from "../../src/server/index.js";
import { formatCount, formatDuration } from "../format.js";
import { hrefOf } from "../route.js";
import { Badge, STATE_LOOKS } from "../ui/badge.js";
import { CodeBlock } from "../ui/code-block.js";
import { Empty } from "../ui/feedback.js";
import { Markdown } from "../ui/markdown.js";
import { Section } from "../ui/page.js";
import { Facts } from "../ui/values.js";
import { Rules, Way } from "./tools-pane.js";

interface StatePaneProps {
  workflow: WorkflowView;
  slug?: string;
  onSelect(slug: string): void;
}

export function StatePane({ workflow, slug, onSelect }: StatePaneProps): ReactNode {
  const state = workflow.states.find((each) => each.slug === slug);
  if (!state) {
    return (
      <Empty icon={MousePointerClick} title="Pick a state">
        Select a state in the graph to see what it may do, and where it leads.
      </Empty>
    );
  }
  const { type, title, summary, transitions, onError, timeout, detail } = state;
  const exits = [
    ...transitions,
    ...(timeout ? [{ to: timeout.to, description: `When nobody decides in ${formatDuration(timeout.afterMs)}.` }] : []),
    ...(onError ? [{ to: onError, description: "When the state fails." }] : []),
  ];
  return (
    <div className="stack padded state-pane">
      <header>
        <div className="row wrap">
          <h2>{title ?? slug}</h2>
          <Badge {...STATE_LOOKS[type]} />
        </div>
        <p className="muted">{summary}</p>
      </header>
      {detail?.instructions && <Markdown text={detail.instructions} />}
      {detail && <Tools workflow={workflow} state={state.slug} offered={detail.tools} />}
      {detail && <Grants detail={detail} />}
      <Section title="Leads to">
        {exits.length === 0 && <p className="muted">Nowhere. A turn ends here.</p>}
        {[...exits.entries()].map(([position, { to, description }]) => (
          <button key={position} type="button" className="trigger-line exit" onClick={() => onSelect(to)}>
            <ArrowRight className="muted" />
            <span className="entry-label">{to}</span>
            <span className="muted">{description}</span>
          </button>
        ))}
      </Section>
      {detail?.script && (
        <Section title="Script">
          <code>{detail.script.path}</code>
          <CodeBlock text={detail.script.source} />
        </Section>
      )}
      {!detail && <p className="muted small">A state’s instructions, tools and guards are shown to admins.</p>}
    </div>
  );
}

/** What the state is offered, and what its hooks and its children can call besides. */
function Tools({ workflow, state, offered }: { workflow: WorkflowView; state: string; offered: string[] }): ReactNode {
  const reached = (workflow.tools ?? []).flatMap((tool) =>
    tool.callers.filter((caller) => caller.state === state).map((caller) => ({ tool, caller })),
  );
  const indirect = reached.filter(({ caller }) => caller.hook || caller.child);
  const rules = [...new Set(reached.flatMap(({ tool }) => tool.rules))];
  const chip = (tool: string): ReactNode =>
    reached.some((each) => each.tool.name === tool) ? (
      <a href={hrefOf("workflows", { id: workflow.slug, tab: "tools", tool })}>
        <code className="chip">{tool}</code>
      </a>
    ) : (
      <code className="chip">{tool}</code>
    );
  if (offered.length + indirect.length === 0) return null;
  return (
    <Section title="Tools">
      <ul className="chips">
        {offered.map((tool) => (
          <li key={tool}>{chip(tool)}</li>
        ))}
      </ul>
      {[...indirect.entries()].map(([position, { tool, caller }]) => (
        <p key={position}>
          {chip(tool.name)} <Way caller={caller} tool={tool.name} />
        </p>
      ))}
      <Rules rules={rules} />
    </Section>
  );
}

function Grants({ detail }: { detail: StateDetail }): ReactNode {
  const { guards, budget } = detail;
  const facts = Object.entries({
    Model: [detail.model],
    Approvers: detail.approvers,
    Evidence: detail.evidence,
    Requires: detail.requires,
    Locks: detail.locks,
    Skills: detail.skills,
    Mounts: detail.mounts.map(({ mount, writable }) => `${mount} (${writable ? "read and write" : "read"})`),
    "Before hooks": detail.before,
    "After hooks": detail.after,
    Budget: [
      budget.maxTurns !== undefined && formatCount(budget.maxTurns, "turn"),
      budget.maxParks !== undefined && formatCount(budget.maxParks, "park"),
      budget.timeoutMs !== undefined && formatDuration(budget.timeoutMs),
    ],
  }).flatMap(([name, values]) => (values.some(Boolean) ? [[name, values.filter(Boolean).join(", ")] as const] : []));

  return (
    <>
      {guards.length > 0 && (
        <Section title="Guards">
          {guards.map((guard) => (
            <p key={guard} className="notice" data-tone="accent">
              <ShieldCheck />
              <span className="notice-text verbatim">{guard}</span>
            </p>
          ))}
        </Section>
      )}
      {facts.length > 0 && (
        <Section title="Settings">
          <Facts facts={facts} />
        </Section>
      )}
    </>
  );
}
