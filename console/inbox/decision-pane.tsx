// One session's latest request for a decision, and how it ended. All of it is read from the session and its timeline,
// so it is the same after a reload or a lost connection as for someone who watched.
import { useQuery, useQueryClient } from "@tanstack/react-query";
import { ArrowRight, Ban, Info, LoaderCircle, Lock, Undo2 } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Identity, PendingDecision, SessionView } from "../../src/server/index.js";
import { api, isRefusal } from "../api/http.js";
import { useSession } from "../api/queries.js";
import { formatApprovers, formatCount } from "../format.js";
import { hrefOf, sessionHref } from "../route.js";
import { useTimeline } from "../timeline/follow.js";
import type { Row } from "../timeline/rows.js";
import { Empty, Loaded, Notice, Skeleton } from "../ui/feedback.js";
import { BackLink } from "../ui/page.js";
import { DecisionForm } from "./decision-form.js";
import { type Asked, type Result, requestsIn, resultOf } from "./outcomes.js";
import { Conversation, Request } from "./request.js";
import { Ending, Verdict } from "./verdict.js";

interface DecisionPaneProps {
  id: string;
  me: Identity;
  backHref: string;
  nextHref?: string;
  onSent(pending: PendingDecision): void;
}

export function DecisionPane({ id, backHref, ...rest }: DecisionPaneProps): ReactNode {
  const session = useSession(id);
  const { rows, error } = useTimeline(id, !session.isLoadingError);
  return (
    <>
      <BackLink href={backHref} label="Inbox" />
      <article className="card pane decision">
        <Loaded query={session}>
          {(view) => (rows || error ? <Latest session={view} rows={rows ?? []} {...rest} /> : <Skeleton />)}
        </Loaded>
      </article>
    </>
  );
}

interface LatestProps extends Pick<DecisionPaneProps, "me" | "nextHref" | "onSent"> {
  session: SessionView;
  rows: readonly Row[];
}

function Latest({ session, rows, ...rest }: LatestProps): ReactNode {
  const { sessionId, pending } = session;
  const requests = useMemo(() => requestsIn(rows).filter(({ pending }) => !pending.child), [rows]);
  // Either of the session and its timeline may be a moment ahead of the other.
  const isNews =
    pending?.channel === "decision" && !pending.child && pending.seq > (requests.at(-1)?.pending.seq ?? -1);
  const [request, earlier] = isNews ? [{ pending, sequel: [] }, requests.at(-1)] : requests.slice(-2).reverse();
  if (request) return <Decision key={request.pending.seq} {...{ session, request, earlier }} {...rest} />;

  const child = pending?.channel === "decision" ? pending.child : undefined;
  const onward = (
    <a className="button" href={child ? hrefOf("inbox", { id: child.sessionId }) : sessionHref(sessionId)}>
      {child ? "Open that decision" : "Open the session"}
    </a>
  );
  return (
    <Empty icon={Info} title="Nothing to decide here" action={onward}>
      {child ? "This session waits for a decision in a sub-workflow." : "This session has not asked for a decision."}
    </Empty>
  );
}

interface DecisionProps extends Omit<LatestProps, "rows"> {
  request: Asked;
  /** The request before this one. */
  earlier?: Asked;
}

function Decision({ session, request, earlier, me, nextHref, onSent }: DecisionProps): ReactNode {
  const { ending } = request;
  const current =
    session.pending?.channel === "decision" && session.pending.seq === request.pending.seq
      ? session.pending
      : undefined;
  // The request as it last stood, which an edit or a late input may have changed since its timeline recorded it.
  const [known, setKnown] = useState<{ pending: PendingDecision; mayDecide: boolean }>();
  if (current && (current !== known?.pending || session.may.decide !== known.mayDecide)) {
    setKnown({ pending: current, mayDecide: session.may.decide });
  }
  const pending = known?.pending ?? request.pending;

  // Once it is stored, a decision is on its way for as long as the session has not been seen to be past it.
  const [sentFrom, setSentFrom] = useState<SessionView>();
  const isOnItsWay = sentFrom !== undefined && (session === sentFrom || session.queued || !current);

  const top = useTopLevel(session);
  const client = useQueryClient();
  const hasEnded = ending !== undefined;
  useEffect(() => {
    if (hasEnded) void client.invalidateQueries({ queryKey: ["decisions"] });
  }, [client, hasEnded]);

  // The button that had the focus has gone.
  const footer = useRef<HTMLElement>(null);
  useEffect(() => {
    if ((hasEnded || isOnItsWay) && document.activeElement === document.body) footer.current?.focus();
  }, [hasEnded, isOnItsWay]);
  // On a phone the footer is at the end of the page, and what follows one's own decision makes it grow.
  const progress = sentFrom && request.sequel.length + session.messages.length;
  useEffect(() => {
    if (progress) footer.current?.scrollIntoView({ block: "nearest" });
  }, [progress]);

  const onward = nextHref && (
    <a className="button" href={nextHref} onClick={(event) => event.detail > 1 && event.preventDefault()}>
      <ArrowRight />
      Next decision
    </a>
  );

  function footerOf(): ReactNode {
    if (ending) {
      const result = wholeResult(request, session, top);
      return <Verdict request={{ ...request, ending }} result={result} me={me} action={onward} />;
    }
    if (isOnItsWay) {
      return (
        <Notice icon={LoaderCircle} tone="blue" title="Your decision is on its way" action={onward}>
          It is stored, and takes effect as soon as the session is free.
        </Notice>
      );
    }
    if (!known) return <Skeleton />;
    if (pending.approvals?.by.includes(me.name)) {
      return (
        <Notice icon={Info} tone="blue" title="You have approved this" action={onward}>
          It runs after {formatCount(pending.approvals.needed - pending.approvals.by.length, "more approval")}.
        </Notice>
      );
    }
    if (!known.mayDecide) {
      return (
        <Notice icon={Lock} tone="amber" title="This is not yours to decide" action={onward}>
          Only {formatApprovers(pending.approvers)} may decide it
          {pending.decider === "staff" && ", and never whoever started the session"}. You are signed in as {me.name}.
        </Notice>
      );
    }
    const sent = (): void => {
      setSentFrom(session);
      onSent(pending);
    };
    return (
      <div className="stack tight">
        {sentFrom && request.refusal && (
          <Notice icon={Ban} tone="red" title="An input was refused, and this still waits">
            {request.refusal}
          </Notice>
        )}
        <DecisionForm sessionId={session.sessionId} pending={pending} onSent={sent} />
      </div>
    );
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a pane that scrolls must be in the keyboard's reach */}
      <div className="decision-content stack" tabIndex={0}>
        {!ending && earlier?.ending && (
          <Notice icon={Undo2} tone="blue" title="This is a new request, which is still undecided">
            <p>The one before it has ended.</p>
            <Ending request={{ ...earlier, ending: earlier.ending }} me={me} />
            {resultOf(earlier.sequel).faults.map((fault) => (
              <p key={fault}>{fault}</p>
            ))}
          </Notice>
        )}
        <Request session={session} pending={pending} waiting={!ending} withEvidence={known !== undefined} />
        {top.session && (
          <Conversation title={`Conversation in ${top.session.workflow}`} messages={top.session.messages} />
        )}
        <Conversation title={top.session ? "In this sub-workflow" : "Conversation"} messages={session.messages} />
      </div>
      <footer ref={footer} className="decision-footer" tabIndex={-1}>
        {footerOf()}
      </footer>
    </>
  );
}

/** For a child: the session at the top of its family, where the customer speaks and the work goes on afterwards. */
function useTopLevel({ parentSessionId }: SessionView): { session?: SessionView; rows?: readonly Row[] } {
  const { data: id } = useQuery({
    queryKey: ["top-level", parentSessionId],
    enabled: parentSessionId !== undefined,
    staleTime: "static",
    async queryFn() {
      let [id, above] = ["", parentSessionId];
      while (above !== undefined) {
        id = above;
        above = (await api("GET /v1/sessions/:id", { params: { id } })).parentSessionId;
      }
      return id;
    },
  });
  const session = useSession(id);
  const { rows } = useTimeline(id ?? "", id !== undefined);
  return isRefusal(session.error) ? {} : { session: session.data, rows };
}

/** A child that completes hands its work back, so its caller has the last word. */
function wholeResult(request: Asked, session: SessionView, top: ReturnType<typeof useTopLevel>): Result {
  const own = resultOf(request.sequel, session.unsettled);
  const above = requestsIn(top.rows ?? []).findLast(({ pending }) => pending.child?.sessionId === session.sessionId);
  if (!above || own.end?.type !== "turn-end" || own.end.kind !== "completed") return own;
  const whole = resultOf(above.sequel, top.session?.unsettled);
  return { ...whole, faults: [...own.faults, ...whole.faults] };
}
