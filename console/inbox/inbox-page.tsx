import { CheckCheck } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import type { DecisionView, Identity } from "../../src/server/index.js";
import { useDecisions } from "../api/queries.js";
import { sentenceCase } from "../format.js";
import { hrefOf, navigate } from "../route.js";
import { Button } from "../ui/button.js";
import { Empty, Loaded } from "../ui/feedback.js";
import { PageHeader } from "../ui/page.js";
import { RelativeTime } from "../ui/time.js";
import { DecisionPane } from "./decision-pane.js";

/** Where styles/shell.css puts two panes side by side. */
const TWO_PANES = "(width >= 1000px)";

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
  const next = decisions.data?.find(({ sessionId }) => sessionId !== selected);

  // The choice goes into the address, so that a change in the list never swaps the decision under the reader's hand.
  const opening = !selected && next && decisions.isFetchedAfterMount ? hrefTo(next.sessionId) : undefined;
  useEffect(() => {
    if (opening && matchMedia(TWO_PANES).matches) location.replace(opening);
  }, [opening]);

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
            nextHref={next && hrefTo(next.sessionId)}
          />
        )}
      </div>
    </div>
  );
}

function Item({ decision, href, current }: { decision: DecisionView; href: string; current: boolean }): ReactNode {
  const { title, state, sessionTitle, sessionId, workflow, parkedAt, mayDecide, approvers } = decision;
  return (
    <li>
      <a className="decision-item" href={href} aria-current={current || undefined}>
        <strong className="truncate">{title ?? sentenceCase(state)}</strong>
        <span className="truncate">{[sessionTitle, sessionId].filter(Boolean).join(" · ")}</span>
        <span className="row muted small">
          <span className="truncate">{mayDecide ? workflow : `For ${approvers.join(", ")}`}</span>
          <span className="push">
            <RelativeTime at={parkedAt} />
          </span>
        </span>
      </a>
    </li>
  );
}
