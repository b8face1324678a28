import { ArrowRight, MousePointerClick, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { StateDetail, StateView } from "../../src/server/index.js";
import { formatCount, formatDuration } from "../format.js";
import { Badge, STATE_LOOKS } from "../ui/badge.js";
import { CodeBlock } from "../ui/code-block.js";
import { Empty } from "../ui/feedback.js";
import { Markdown } from "../ui/markdown.js";
import { Section } from "../ui/page.js";
import { Facts } from "../ui/values.js";

export function StatePane({ state, onSelect }: { state?: StateView; onSelect(slug: string): void }): ReactNode {
  if (!state) {
    return (
      <Empty icon={MousePointerClick} title="Pick a state">
        Select a state in the graph to see what it may do, and where it leads.
      </Empty>
    );
  }
  const { slug, type, title, summary, transitions, onError, timeout, detail } = state;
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

function Grants({ detail }: { detail: StateDetail }): ReactNode {
  const { tools, guards, budget } = detail;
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
      {tools.length > 0 && (
        <Section title="Tools">
          <ul className="chips">
            {tools.map((tool) => (
              <li key={tool}>
                <code className="chip">{tool}</code>
              </li>
            ))}
          </ul>
        </Section>
      )}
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
