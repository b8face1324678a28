import { CheckCheck } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { DecisionView, Identity } from "../../src/server/index.js";
import { useDecisions } from "../api/queries.js";
import { formatApprovers } from "../format.js";
import { hrefOf, navigate } from "../route.js";
import { Button } from "../ui/button.js";
import { Empty, Loaded } from "../ui/feedback.js";
import { hasTwoPanes, PageHeader } from "../ui/page.js";
import { Deadline, RelativeTime } from "../ui/time.js";
import { DecisionPane } from "./decision-pane.js";
import { titleOf } from "./request.js";

interface InboxPageProps {
  me: Identity;
  /** The id of the session whose decision is open. */
  selected?: string;
  /** Other people's decisions too. */
  all: boolean;
}

export function InboxPage({ me, selected, all }: InboxPageProps): ReactNode {
  const decisions = useDecisions(all);
  const hrefTo = (id?: string): string => hrefOf("inbox", { id, all: all ? "1" : undefined });
  // What has been decided stays in the list until its session is free to take the decision.
  const [sent, setSent] = useState<string[]>([]);
  const next = useNext(
    decisions,
    selected,
    (each) => awaits(each, me) && !sent.includes(`${each.seq} ${each.sessionId}`),
  );

  // The choice goes into the address, so that a change in the list never swaps the decision under the reader's hand.
  const first = next ?? decisions.data?.[0];
  const opening = !selected && first && decisions.isFetchedAfterMount ? hrefTo(first.sessionId) : undefined;
  useEffect(() => {
    if (opening && hasTwoPanes()) location.replace(opening);
  });

  const scope = me.role === "admin" && (
    <select
      className="input"
      aria-label="Whose decisions"
      value={all ? "1" : ""}
      onChange={(event) => navigate(hrefOf("inbox", { all: event.target.value }))}
    >
      <option value="">Mine to decide</option>
      <option value="1">Everyone’s</option>
    </select>
  );

  return (
    <div className="page fixed inbox" data-open={selected !== undefined}>
      <PageHeader title="Inbox" actions={scope}>
        Decisions that are waiting{all ? "" : " for you"}, oldest first.
      </PageHeader>
      <div className="split">
        <nav className="card decision-list" aria-label="Decisions">
          <Loaded query={decisions}>
            {(list) =>
              list.length === 0 ? (
                <Empty icon={CheckCheck} tone="green" title="Nothing to decide">
                  When a session needs a decision{all ? "" : " from you"}, it appears here.
                </Empty>
              ) : (
                <ul>
                  {list.map((decision) => (
                    <Item
                      key={decision.sessionId}
                      decision={decision}
                      href={hrefTo(decision.sessionId)}
                      current={decision.sessionId === selected}
                    />
                  ))}
                </ul>
              )
            }
          </Loaded>
          {decisions.hasNextPage && (
            <Button variant="quiet" busy={decisions.isFetchingNextPage} onClick={() => decisions.fetchNextPage()}>
              Show more
            </Button>
          )}
        </nav>
        {selected && (
          <DecisionPane
            key={selected}
            id={selected}
            me={me}
            backHref={hrefTo()}
            onSent={({ seq }) => setSent((before) => [...before, `${seq} ${selected}`])}
            nextHref={next && hrefTo(next.sessionId)}
          />
        )}
      </div>
    </div>
  );
}

/** Whether it is waiting for this person, who may have given their one approval of several already. */
export function awaits({ mayDecide, approvals }: DecisionView, me: Identity): boolean {
  return mayDecide && !approvals?.by.includes(me.name);
}

/** The first decision after the open one that is this person's to make. After the last come those that they passed over. */
function useNext(
  { data: list = [], hasNextPage, isFetching, isError, fetchNextPage }: ReturnType<typeof useDecisions>,
  selected: string | undefined,
  isMine: (decision: DecisionView) => boolean,
): DecisionView | undefined {
  // Remembered, because the open one leaves the list when it is decided.
  const passed = useRef(new Set<string>());
  const place = list.findIndex(({ sessionId }) => sessionId === selected);
  if (place >= 0 || !selected)
    passed.current = new Set(list.slice(0, Math.max(place, 0)).map(({ sessionId }) => sessionId));

  const mine = list.filter((decision) => decision.sessionId !== selected && isMine(decision));
  const later = mine.find(({ sessionId }) => !passed.current.has(sessionId));
  const isAtEndOfPage = place >= 0 && place === list.length - 1;
  useEffect(() => {
    if (isAtEndOfPage && hasNextPage && !isFetching && !isError) void fetchNextPage();
  }, [isAtEndOfPage, hasNextPage, isFetching, isError, fetchNextPage]);
  return later ?? mine[0];
}

function Item({ decision, href, current }: { decision: DecisionView; href: string; current: boolean }): ReactNode {
  const { sessionTitle, sessionId, workflow, parkedAt, resumeAt, mayDecide, approvers, summary, approvals } = decision;
  return (
    <li>
      <a className="decision-item" href={href} aria-current={current || undefined}>
        <strong className="truncate">{titleOf(decision)}</strong>
        <span className="truncate">{[sessionTitle, sessionId].filter(Boolean).join(" · ")}</span>
        {summary && <span className="truncate">{summary}</span>}
        {approvals?.by.length ? <span className="small truncate">Approved by {approvals.by.join(", ")}</span> : null}
        <span className="row muted small">
          <span className="truncate">{mayDecide ? workflow : `For ${formatApprovers(approvers)}`}</span>
          <span className="push">
            <RelativeTime at={parkedAt} />
          </span>
        </span>
        {resumeAt && <Deadline verb="Times out" at={resumeAt} />}
      </a>
    </li>
  );
}
