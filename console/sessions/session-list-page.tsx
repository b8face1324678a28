import { Activity, ChevronLeft, ChevronRight, ListFilter } from "lucide-react";
import type { ReactNode } from "react";
import type { SessionSummary } from "../../src/server/index.js";
import { useSessions, useWorkflows } from "../api/queries.js";
import { formatCost, formatCount } from "../format.js";
import { hrefOf, navigate, type Query, sessionHref } from "../route.js";
import { Badge, STATUS_LOOKS, sessionLook } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Empty, Loaded } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { Deadline, RelativeTime } from "../ui/time.js";

const PAGE_SIZE = 25;

interface Filter {
  workflow: string;
  status: string;
}

export function SessionListPage({ query }: { query: Query }): ReactNode {
  const filter = { workflow: query.workflow ?? "", status: query.status ?? "" };
  const workflows = useWorkflows().data ?? [];
  const change = (part: Partial<Filter>): void => navigate(hrefOf("sessions", { ...filter, ...part }));

  const filters = (
    <div className="row">
      <select
        className="input"
        aria-label="Workflow"
        value={filter.workflow}
        onChange={(event) => change({ workflow: event.target.value })}
      >
        <option value="">Every workflow</option>
        {workflows.map(({ slug, title }) => (
          <option key={slug} value={slug}>
            {title ?? slug}
          </option>
        ))}
      </select>
      <select
        className="input"
        aria-label="Status"
        value={filter.status}
        onChange={(event) => change({ status: event.target.value })}
      >
        <option value="">Any status</option>
        {Object.entries(STATUS_LOOKS).map(([status, { label }]) => (
          <option key={status} value={status}>
            {label}
          </option>
        ))}
      </select>
    </div>
  );

  return (
    <div className="page">
      <PageHeader title="Sessions" actions={filters}>
        Every run of a workflow, newest first.
      </PageHeader>
      <Pages filter={filter} cursors={query.after?.split(" ") ?? []} />
    </div>
  );
}

/** `cursors` has the start of each page after the first, up to the one on show. */
function Pages({ filter, cursors }: { filter: Filter; cursors: string[] }): ReactNode {
  const setCursors = (after: string[]): void => navigate(hrefOf("sessions", { ...filter, after: after.join(" ") }));
  const page = useSessions({ ...filter, limit: PAGE_SIZE, cursor: cursors.at(-1) });
  const next = page.data?.next;
  const filtered = Boolean(filter.workflow || filter.status);
  return (
    <>
      <div className="card session-list">
        <Loaded query={page}>
          {({ sessions }) =>
            sessions.length > 0 ? <SessionTable sessions={sessions} /> : <NoSessions filtered={filtered} />
          }
        </Loaded>
      </div>
      {(next || cursors.length > 0) && (
        <nav className="row" aria-label="Pages">
          <span className="muted">Page {cursors.length + 1}</span>
          <Button
            className="push"
            icon={ChevronLeft}
            disabled={cursors.length === 0}
            onClick={() => setCursors(cursors.slice(0, -1))}
          >
            Newer
          </Button>
          <Button disabled={page.isSuccess && !next} onClick={() => next && setCursors([...cursors, next])}>
            Older
            <ChevronRight />
          </Button>
        </nav>
      )}
    </>
  );
}

function NoSessions({ filtered }: { filtered: boolean }): ReactNode {
  const action = (
    <a className="button" href={hrefOf(filtered ? "sessions" : "workflows")}>
      {filtered ? "Clear the filters" : "See the workflows"}
    </a>
  );
  return filtered ? (
    <Empty icon={ListFilter} title="No session matches" action={action}>
      Try another workflow or status.
    </Empty>
  ) : (
    <Empty icon={Activity} tone="accent" title="No sessions yet" action={action}>
      The sessions that you may see appear here as soon as they start.
    </Empty>
  );
}

function SessionTable({ sessions }: { sessions: SessionSummary[] }): ReactNode {
  const counted = sessions.some(({ usage }) => usage);
  const priced = sessions.some(({ usage }) => usage?.costUsd !== undefined);
  return (
    <table className="table">
      <thead>
        <tr>
          <th>Session</th>
          <th className="status-column">Status</th>
          <th className="wide-only">Workflow and state</th>
          {counted && <th className="wide-only figure">Tokens</th>}
          {priced && <th className="wide-only figure">Cost</th>}
          <th className="wide-only figure time-column">Updated</th>
        </tr>
      </thead>
      <tbody>
        {sessions.map(({ sessionId, title, principal, status, exit, pending, workflow, state, usage, updatedAt }) => (
          <tr key={sessionId}>
            <td>
              <a className="row-link truncate" href={sessionHref(sessionId)}>
                {title ?? sessionId}
              </a>
              <div className="muted small truncate">{[title && sessionId, principal].filter(Boolean).join(" · ")}</div>
            </td>
            <td>
              <Badge {...sessionLook({ status, exit })} />
              {pending?.resumeAt && (
                <Deadline verb={pending.channel === "decision" ? "Times out" : "Wakes"} at={pending.resumeAt} />
              )}
            </td>
            <td className="wide-only truncate">
              <span className="muted">{workflow} / </span>
              {state}
            </td>
            {counted && (
              <td className="wide-only figure">{usage ? formatCount(usage.inputTokens + usage.outputTokens) : "–"}</td>
            )}
            {priced && (
              <td className="wide-only figure">{usage?.costUsd === undefined ? "–" : formatCost(usage.costUsd)}</td>
            )}
            <td className="wide-only figure">
              <RelativeTime at={updatedAt} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
