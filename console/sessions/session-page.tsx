import { type ReactNode, useMemo, useRef, useState } from "react";
import type { Identity, SessionView } from "../../src/server/index.js";
import { useSession, useWorkflow } from "../api/queries.js";
import { formatCost, formatCount } from "../format.js";
import { GraphPane } from "../graph/graph-pane.js";
import { amendRoute, listHref, type Query, sessionHref, workflowHref } from "../route.js";
import { type LiveTimeline, useTimeline } from "../timeline/follow.js";
import { TimelineView } from "../timeline/timeline-view.js";
import { Badge, sessionLook } from "../ui/badge.js";
import { ErrorNotice, Loaded, Skeleton } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { Tabs } from "../ui/tabs.js";
import { RelativeTime } from "../ui/time.js";
import { Composer, Queued } from "./composer.js";
import { ForkDialog, SessionActions } from "./session-actions.js";
import { Children, Files, Returns, Variables } from "./session-tabs.js";
import { Standing } from "./standing.js";
import { Unsettled } from "./unsettled.js";

interface SessionPageProps {
  id: string;
  query: Query;
  me: Identity;
}

export function SessionPage({ id, ...rest }: SessionPageProps): ReactNode {
  const session = useSession(id);
  const timeline = useTimeline(id, !session.isLoadingError);
  return <Loaded query={session}>{(view) => <Session session={view} timeline={timeline} {...rest} />}</Loaded>;
}

interface SessionProps extends Omit<SessionPageProps, "id"> {
  session: SessionView;
  timeline: LiveTimeline;
}

function Session({ session, timeline, query, me }: SessionProps): ReactNode {
  const { sessionId, title, status, variables, returns = {}, files, children, parentSessionId, may } = session;
  const { rows, draft, setback, connected, error } = timeline;
  const workflow = useWorkflow(session.workflow);
  const stateTypes = useMemo(
    () => new Map(workflow.data?.states.map(({ slug, type }) => [slug, type])),
    [workflow.data],
  );
  const declared =
    workflow.data?.triggers.flatMap((trigger) => [...trigger.returns, ...trigger.requires, ...trigger.accepts]) ?? [];
  const [forkAt, setForkAt] = useState<number>();

  // Selecting a state goes to its last visit, each time that it is selected.
  const [picks, setPicks] = useState(0);
  const activity = useRef<HTMLElement>(null);
  function pick(state: string): void {
    if (!rows?.some((row) => row.kind === "state" && row.state === state)) return;
    amendRoute({ state, tab: undefined });
    setPicks(picks + 1);
    activity.current?.scrollIntoView({ block: "nearest" });
  }

  const steps = rows ? (
    <TimelineView
      rows={rows}
      draft={draft}
      setback={setback}
      stateTypes={stateTypes}
      running={status === "running"}
      state={query.state}
      picks={picks}
      onFork={may.fork ? setForkAt : undefined}
    />
  ) : (
    !error && <Skeleton />
  );
  const returned = Object.keys(returns).length;
  const tabs = [
    { name: "Timeline", content: steps },
    ...(returned > 0 ? [{ name: "Returns", count: returned, content: <Returns {...{ session, declared }} /> }] : []),
    { name: "Variables", count: Object.keys(variables).length, content: <Variables {...{ session, declared }} /> },
    { name: "Files", count: files.length, content: <Files session={session} /> },
    ...(children.length > 0
      ? [{ name: "Children", count: children.length, content: <Children session={session} /> }]
      : []),
  ];
  const back = parentSessionId
    ? { href: sessionHref(parentSessionId), label: "Parent session" }
    : { href: listHref("sessions"), label: "Sessions" };
  const badges = (
    <span className="row" role="status">
      <Badge {...sessionLook(session)} />
      {rows && !connected && !error && <Badge label="Reconnecting" tone="amber" />}
    </span>
  );

  return (
    <div className="page fixed session">
      <PageHeader
        title={title ?? sessionId}
        back={back}
        badge={badges}
        actions={<SessionActions session={session} rows={rows ?? []} onFork={setForkAt} />}
      >
        <Figures session={session} />
      </PageHeader>
      <ErrorNotice title="The timeline has stopped" error={error ?? null} />
      <div className="split">
        <section ref={activity} className="card pane session-activity" aria-label="Activity">
          <Tabs label="Views of the session" tabs={tabs} />
          <footer className="session-footer stack tight">
            <Unsettled session={session} />
            <Standing session={session} me={me} />
            <Queued inputs={session.queuedInputs} />
            {may.message && <Composer sessionId={sessionId} />}
          </footer>
        </section>
        <GraphPane title="Path" workflow={workflow} session={session} selected={query.state} onSelect={pick} />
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
