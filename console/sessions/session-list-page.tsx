import { Activity, CheckCheck, ChevronLeft, ChevronRight, Eraser, ListFilter, RotateCw } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Identity, SessionSummary } from "../../src/server/index.js";
import { useSessions, useWorkflows } from "../api/queries.js";
import { formatCost, formatCount } from "../format.js";
import { amendRoute, hrefOf, navigate, type Query, sessionHref } from "../route.js";
import { Badge, STATUS_LOOKS, sessionLook } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Empty, Loaded } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { Deadline, RelativeTime } from "../ui/time.js";
import { EraseDialog } from "./erase-dialog.js";
import { RetryDialog } from "./retry.js";
import { causeOf } from "./standing.js";

const PAGE_SIZE = 25;

const TYPING_MS = 200;

/** As the address holds it, and as the server takes it. */
type Filter = Record<"q" | "attention" | "workflow" | "status", string>;

export function SessionListPage({ query, me }: { query: Query; me: Identity }): ReactNode {
  const { q = "", attention = "", workflow = "", status = "" } = query;
  const filter = { q, attention, workflow, status };
  const workflows = useWorkflows().data ?? [];
  const change = (part: Partial<Filter>): void => navigate(hrefOf("sessions", { ...filter, ...part }));
  const [open, setOpen] = useState<"erase" | "retry">();
  const close = (): void => setOpen(undefined);

  const actions = me.role === "admin" && (
    <>
      {(attention || status === "failed" || status === "rejected") && (
        <Button icon={RotateCw} onClick={() => setOpen("retry")}>
          Retry in bulk
        </Button>
      )}
      <Button icon={Eraser} onClick={() => setOpen("erase")}>
        Erase a customer
      </Button>
    </>
  );
  const filters = (
    <div className="filters">
      <SearchBox text={q} />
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
      <PageHeader title={attention ? "Needs attention" : "Sessions"} actions={actions}>
        {attention
          ? "Sessions that failed, were rejected or cancelled, are retrying, or made a call whose outcome is unknown."
          : "Every run of a workflow, newest first."}
      </PageHeader>
      {filters}
      <Pages filter={filter} cursors={query.after?.split(" ") ?? []} />
      {open === "retry" && <RetryDialog filter={filter} onClose={close} />}
      {open === "erase" && <EraseDialog onClose={close} />}
    </div>
  );
}

/** Searches on Enter, and when the typing pauses. */
function SearchBox({ text }: { text: string }): ReactNode {
  const box = useRef<HTMLInputElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  useEffect(() => {
    if (box.current && timer.current === undefined && box.current.value.trim() !== text) box.current.value = text;
  }, [text]);
  useEffect(() => () => clearTimeout(timer.current), []);

  function searchIn(ms: number): void {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      timer.current = undefined;
      amendRoute({ q: box.current?.value.trim(), after: undefined });
    }, ms);
  }

  return (
    <input
      ref={box}
      className="input"
      type="search"
      aria-label="Search"
      placeholder="Search by id, title or a variable’s value"
      onInput={() => searchIn(TYPING_MS)}
      onKeyDown={({ key }) => key === "Enter" && searchIn(0)}
    />
  );
}

/** `cursors` has the start of each page after the first, up to the one on show. */
function Pages({ filter, cursors }: { filter: Filter; cursors: string[] }): ReactNode {
  const setCursors = (after: string[]): void => navigate(hrefOf("sessions", { ...filter, after: after.join(" ") }));
  const page = useSessions({ ...filter, limit: PAGE_SIZE, cursor: cursors.at(-1) });
  const next = page.data?.next;
  return (
    <>
      <div className="card session-list">
        <Loaded query={page}>
          {({ sessions }) =>
            sessions.length > 0 ? <SessionTable sessions={sessions} /> : <NoSessions filter={filter} />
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

function NoSessions({ filter: { q, attention, workflow, status } }: { filter: Filter }): ReactNode {
  const filtered = Boolean(q || workflow || status);
  if (attention && !filtered) return <Empty icon={CheckCheck} tone="green" title="Nothing needs attention" />;
  const action = (
    <a className="button" href={filtered ? hrefOf("sessions", { attention }) : hrefOf("workflows")}>
      {filtered ? "Clear the filters" : "See the workflows"}
    </a>
  );
  return filtered ? (
    <Empty icon={ListFilter} title="No session matches" action={action}>
      Try other words, or another workflow or status.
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
        {sessions.map((session) => {
          const { sessionId, title, principal, pending, attention, workflow, state, usage, updatedAt } = session;
          return (
            <tr key={sessionId}>
              <td>
                <a className="row-link truncate" href={sessionHref(sessionId)}>
                  {title ?? sessionId}
                </a>
                <div className="muted small truncate">
                  {[title && sessionId, principal].filter(Boolean).join(" · ")}
                </div>
                {attention && <div className="small cause">{causeOf(session)}</div>}
              </td>
              <td>
                <Badge {...sessionLook(session)} />
                {pending?.resumeAt && (
                  <Deadline verb={pending.channel === "decision" ? "Times out" : "Wakes"} at={pending.resumeAt} />
                )}
              </td>
              <td className="wide-only truncate">
                <span className="muted">{workflow} / </span>
                {state}
              </td>
              {counted && (
                <td className="wide-only figure">
                  {usage ? formatCount(usage.inputTokens + usage.outputTokens) : "–"}
                </td>
              )}
              {priced && (
                <td className="wide-only figure">{usage?.costUsd === undefined ? "–" : formatCost(usage.costUsd)}</td>
              )}
              <td className="wide-only figure">
                <RelativeTime at={updatedAt} />
              </td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
