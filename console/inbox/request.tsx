// What a person is shown in order to decide.
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { PendingDecision, SessionView } from "../../src/server/index.js";
import { FileView } from "../files/file-view.js";
import { sentenceCase } from "../format.js";
import { sessionHref } from "../route.js";
import { MessageRow } from "../timeline/row-view.js";
import { Button } from "../ui/button.js";
import { LongText } from "../ui/code-block.js";
import { Markdown } from "../ui/markdown.js";
import { Section } from "../ui/page.js";
import { Deadline, RelativeTime } from "../ui/time.js";
import { Value } from "../ui/values.js";

const LATEST_MESSAGES = 20;
const LATEST_ATTACHMENTS = 4;

interface RequestProps {
  session: SessionView;
  pending: PendingDecision;
  waiting: boolean;
  /** The server gives evidence only while its decision waits. */
  withEvidence: boolean;
}

export function titleOf({ title, state, call }: PendingDecision): string {
  return title ?? sentenceCase(call?.tool ?? state);
}

export function Request({ session, pending, waiting, withEvidence }: RequestProps): ReactNode {
  const { sessionId, title, workflow, files } = session;
  const { instructions, evidence, parkedAt, resumeAt, seq, facts = {}, call, summary, approvals } = pending;
  const known = Object.keys(facts).length > 0 && (
    <Section title="Facts">
      <div className="covered">
        <Value value={facts} />
      </div>
    </Section>
  );
  const fileView = (path: string): ReactNode => (
    <FileView
      key={path}
      sessionId={sessionId}
      path={path}
      size={files.find((file) => file.path === path)?.size}
      version={seq}
    />
  );
  const shownElsewhere = [...evidence, ...(pending.received ?? []).flatMap(({ files }) => files)];
  const paths = new Set(session.messages.flatMap(({ files = [] }) => files.map(({ path }) => path)));
  const attached = [...paths].filter((path) => !shownElsewhere.includes(path));
  const [shown, setShown] = useState(LATEST_ATTACHMENTS);
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <>
      <header>
        <h2 ref={heading} tabIndex={-1}>
          {titleOf(pending)}
        </h2>
        <ul className="figures muted">
          <li>
            <a href={sessionHref(sessionId)}>{title ?? sessionId}</a>
          </li>
          <li>{workflow}</li>
          <li>
            asked <RelativeTime at={parkedAt} />
          </li>
          {waiting && resumeAt && (
            <li>
              <Deadline verb="times out" at={resumeAt} />
            </li>
          )}
        </ul>
      </header>
      {call ? (
        <>
          {summary && (
            <div className="summary">
              <LongText text={summary} />
            </div>
          )}
          <Section title="The call">
            <div className="covered stack tight">
              <code className="entry-label">{call.tool}</code>
              <Value value={call.args} />
            </div>
          </Section>
        </>
      ) : (
        <>
          {known}
          <Markdown text={instructions} />
        </>
      )}
      {approvals && approvals.needed > 1 && (
        <Section title="Approvals">
          <p>
            {approvals.by.length} of {approvals.needed}
            {approvals.by.length > 0 && `: approved by ${approvals.by.join(", ")}`}
          </p>
        </Section>
      )}
      {call && known}
      {withEvidence && evidence.length > 0 && <Section title="Evidence">{evidence.map(fileView)}</Section>}
      {withEvidence && attached.length > 0 && (
        <Section title="Attached to the conversation">
          {attached.length > shown && <Button onClick={() => setShown(shown * 4)}>Show earlier files</Button>}
          {attached.slice(-shown).map(fileView)}
        </Section>
      )}
      {pending.received && (
        <Section title="Arrived since it was asked">
          <p className="muted">None of this has changed the facts, and the decision does not cover it.</p>
          {[...pending.received.entries()].map(([position, { at, by, message, variables, files }]) => (
            <div key={position} className="covered stack tight">
              <p className="muted small">
                {by && `From ${by}, `}
                <RelativeTime at={at} />
              </p>
              {message && <LongText text={message} />}
              {Object.keys(variables).length > 0 && <Value value={variables} />}
              {withEvidence && files.map(fileView)}
            </div>
          ))}
        </Section>
      )}
    </>
  );
}

export function Conversation({ title, messages }: { title: string } & Pick<SessionView, "messages">): ReactNode {
  const [shown, setShown] = useState(LATEST_MESSAGES);
  const spoken = [...messages.entries()].filter(
    ([, { role, text, files }]) => /^(user|assistant)$/.test(role) && (text.trim() || files),
  );
  if (spoken.length === 0) return null;
  return (
    <Section title={title}>
      {spoken.length > shown && <Button onClick={() => setShown(shown * 4)}>Show earlier messages</Button>}
      <div className="conversation">
        {spoken.slice(-shown).map(([position, { role, text, files, sender }]) => (
          <MessageRow
            key={position}
            from={role === "user" ? "person" : "agent"}
            text={text}
            files={files}
            sender={sender}
          />
        ))}
      </div>
    </Section>
  );
}
