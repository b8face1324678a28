import { type ReactNode, useMemo, useState } from "react";
import type { Identity, SessionView } from "../../src/server/index.js";
import { useSession, useWorkflow } from "../api/queries.js";
import { formatCost, formatCount } from "../format.js";
import { GraphPane } from "../graph/graph-pane.js";
import { hrefOf, sessionHref, workflowHref } from "../route.js";
import { type LiveTimeline, useTimeline } from "../timeline/follow.js";
import { TimelineView } from "../timeline/timeline-view.js";
import { Badge, STATUS_LOOKS } from "../ui/badge.js";
import { ErrorNotice, Loaded, Skeleton } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { Tabs } from "../ui/tabs.js";
import { RelativeTime } from "../ui/time.js";
import { Composer } from "./composer.js";
import { ForkDialog, SessionActions } from "./session-actions.js";
import { Children, Files, Variables } from "./session-tabs.js";
import { Standing } from "./standing.js";

export function SessionPage({ id, me }: { id: string; me: Identity }): ReactNode {
  const session = useSession(id);
  const timeline = useTimeline(id, !session.isLoadingError);
  return <Loaded query={session}>{(view) => <Session session={view} timeline={timeline} me={me} />}</Loaded>;
}

function Session({ session, timeline, me }: { session: SessionView; timeline: LiveTimeline; me: Identity }): ReactNode {
  const { sessionId, title, status, variables, files, children, parentSessionId, may } = session;
  const { rows, draft, setback, connected, error } = timeline;
  const workflow = useWorkflow(session.workflow);
  const stateTypes = useMemo(
    () => new Map(workflow.data?.states.map(({ slug, type }) => [slug, type])),
    [workflow.data],
  );
  const [tab, setTab] = useState("Timeline");
  const [reveal, setReveal] = useState<{ index: number }>();
  const [forkAt, setForkAt] = useState<number>();

  function showLastVisit(state: string): void {
    const index = rows?.findLastIndex((row) => row.kind === "state" && row.state === state) ?? -1;
    if (index < 0) return;
    setTab("Timeline");
    setReveal({ index });
  }

  const steps = rows ? (
    <TimelineView
      rows={rows}
      draft={draft}
      setback={setback}
      stateTypes={stateTypes}
      running={status === "running"}
      reveal={reveal}
      onFork={may.fork ? setForkAt : undefined}
    />
  ) : (
    !error && <Skeleton />
  );
  const tabs = [
    { name: "Timeline", content: steps },
    { name: "Variables", count: Object.keys(variables).length, content: <Variables session={session} /> },
    { name: "Files", count: files.length, content: <Files session={session} /> },
    ...(children.length > 0
      ? [{ name: "Children", count: children.length, content: <Children session={session} /> }]
      : []),
  ];
  const back = parentSessionId
    ? { href: sessionHref(parentSessionId), label: "Parent session" }
    : { href: hrefOf("sessions"), label: "Sessions" };
  const badges = (
    <span className="row" role="status">
      <Badge {...STATUS_LOOKS[status]} />
      {rows && !connected && !error && <Badge label="Reconnecting" tone="amber" />}
    </span>
  );

  return (
    <div className="page fixed session">
      <PageHeader
        title={title ?? sessionId}
        back={back}
        badge={badges}
        actions={<SessionActions session={session} onFork={setForkAt} />}
      >
        <Figures session={session} />
      </PageHeader>
      <ErrorNotice title="The timeline has stopped" error={error ?? null} />
      <div className="split">
        <section className="card pane session-activity" aria-label="Activity">
          <Tabs label="Views of the session" tabs={tabs} selected={tab} onSelect={setTab} />
          <footer className="session-footer stack tight">
            <Standing session={session} me={me} />
            {may.message && <Composer sessionId={sessionId} />}
          </footer>
        </section>
        <GraphPane title="Path" workflow={workflow} session={session} onSelect={showLastVisit} />
      </div>
      {forkAt !== undefined && <ForkDialog session={session} step={forkAt} onClose={() => setForkAt(undefined)} />}
    </div>
  );
}

function Figures({ session }: { session: SessionView }): ReactNode {
  const { sessionId, title, workflow, principal, createdAt, steps, usage, forkedFrom } = session;
  return (
    <ul className="figures">
      <li>
        <a href={workflowHref(workflow)}>{workflow}</a>
      </li>
      {title && <li>{sessionId}</li>}
      <li>
        started <RelativeTime at={createdAt} />
        {principal && ` by ${principal}`}
      </li>
      {forkedFrom && (
        <li>
          forked from <a href={sessionHref(forkedFrom.sessionId)}>{forkedFrom.sessionId}</a>
        </li>
      )}
      <li>{formatCount(steps, "step")}</li>
      {usage && (
        <li
          title={`${formatCount(usage.inputTokens)} in (${formatCount(usage.cacheReadTokens)} cached), ${formatCount(usage.outputTokens)} out`}
        >
          {formatCount(usage.inputTokens + usage.outputTokens, "token")}
        </li>
      )}
      {usage?.costUsd !== undefined && <li>{formatCost(usage.costUsd)}</li>}
    </ul>
  );
}
