import { ArrowRight } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Identity, PendingDecision, SessionView } from "../../src/server/index.js";
import { isRefusal } from "../api/http.js";
import { useSession } from "../api/queries.js";
import { FileView } from "../files/file-view.js";
import { sentenceCase } from "../format.js";
import { sessionHref } from "../route.js";
import { useTimeline } from "../timeline/follow.js";
import { MessageRow } from "../timeline/row-view.js";
import type { Row } from "../timeline/rows.js";
import { Button } from "../ui/button.js";
import { Loaded } from "../ui/feedback.js";
import { Markdown } from "../ui/markdown.js";
import { BackLink, Section } from "../ui/page.js";
import { RelativeTime } from "../ui/time.js";
import { DecisionForm } from "./decision-form.js";
import { Settled } from "./settled.js";

const LATEST_MESSAGES = 20;

interface DecisionPaneProps {
  id: string;
  me: Identity;
  backHref: string;
  nextHref?: string;
}

export function DecisionPane({ id, me, backHref, nextHref }: DecisionPaneProps): ReactNode {
  const session = useSession(id);
  const { rows = [] } = useTimeline(id, !session.isLoadingError);
  // A session may park again. The next decision is opened on purpose, and never takes this one's place.
  const [round, setRound] = useState(0);
  return (
    <>
      <BackLink href={backHref} label="Inbox" />
      <article className="card pane decision">
        <Loaded query={session}>
          {(view) => (
            <Decision
              key={round}
              session={view}
              rows={rows}
              lost={isRefusal(session.error)}
              me={me}
              nextHref={nextHref}
              onReopen={() => setRound(round + 1)}
            />
          )}
        </Loaded>
      </article>
    </>
  );
}

interface DecisionProps extends Pick<DecisionPaneProps, "me" | "nextHref"> {
  session: SessionView;
  rows: readonly Row[];
  /** The session is no longer open to this person, so `session` is out of date. */
  lost: boolean;
  onReopen(): void;
}

function Decision({ session, rows, lost, me, nextHref, onReopen }: DecisionProps): ReactNode {
  const current = !lost && session.pending?.channel === "decision" ? session.pending : undefined;
  const [pending] = useState(current);
  const waiting = pending !== undefined && pending.seq === current?.seq;

  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);

  const onward = current ? (
    <Button icon={ArrowRight} onClick={onReopen}>
      Next decision
    </Button>
  ) : (
    nextHref && (
      <a className="button" href={nextHref}>
        <ArrowRight />
        Next decision
      </a>
    )
  );

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a pane that scrolls must be in the keyboard's reach */}
      <div className="decision-content stack" tabIndex={0}>
        <header>
          <h2 ref={heading} tabIndex={-1}>
            {pending ? (pending.title ?? sentenceCase(pending.state)) : (session.title ?? "Decision")}
          </h2>
          <p className="muted">
            <a href={sessionHref(session.sessionId)}>{session.title ?? session.sessionId}</a> · {session.workflow}
            {pending && <Waited pending={pending} />}
          </p>
        </header>
        {pending && <Markdown text={pending.instructions} />}
        {pending && pending.evidence.length > 0 && (
          <Section title="Evidence">
            {pending.evidence.map((path) => (
              <FileView
                key={path}
                sessionId={session.sessionId}
                path={path}
                size={session.files.find((file) => file.path === path)?.size}
                version={pending.seq}
              />
            ))}
          </Section>
        )}
        <Conversation messages={session.messages} />
      </div>
      <footer className="decision-footer">
        {waiting ? (
          <DecisionForm session={session} pending={pending} me={me} />
        ) : (
          <Settled rows={rows} seq={pending?.seq} me={me} onward={onward} />
        )}
      </footer>
    </>
  );
}

function Waited({ pending: { parkedAt, resumeAt } }: { pending: PendingDecision }): ReactNode {
  return (
    <>
      {" · asked "}
      <RelativeTime at={parkedAt} />
      {resumeAt && " · times out "}
      {resumeAt && <RelativeTime at={resumeAt} />}
    </>
  );
}

function Conversation({ messages }: Pick<SessionView, "messages">): ReactNode {
  const [shown, setShown] = useState(LATEST_MESSAGES);
  const spoken = [...messages.entries()].filter(([, { role, text }]) => /^(user|assistant)$/.test(role) && text.trim());
  if (spoken.length === 0) return null;
  return (
    <Section title="Conversation">
      {spoken.length > shown && <Button onClick={() => setShown(shown * 4)}>Show earlier messages</Button>}
      <div className="conversation">
        {spoken.slice(-shown).map(([position, { role, text }]) => (
          <MessageRow key={position} from={role === "user" ? "person" : "agent"} text={text} />
        ))}
      </div>
    </Section>
  );
}
