// What a person is shown in order to decide.
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { PendingDecision, SessionView } from "../../src/server/index.js";
import { FileView } from "../files/file-view.js";
import { sentenceCase } from "../format.js";
import { sessionHref } from "../route.js";
import { MessageRow } from "../timeline/row-view.js";
import { Button } from "../ui/button.js";
import { Markdown } from "../ui/markdown.js";
import { Section } from "../ui/page.js";
import { Deadline, RelativeTime } from "../ui/time.js";

const LATEST_MESSAGES = 20;

interface RequestProps {
  session: SessionView;
  pending: PendingDecision;
  waiting: boolean;
  /** The server gives evidence only while its decision waits. */
  withEvidence: boolean;
}

export function titleOf({ title, state }: PendingDecision): string {
  return title ?? sentenceCase(state);
}

export function Request({ session, pending, waiting, withEvidence }: RequestProps): ReactNode {
  const { sessionId, title, workflow, files } = session;
  const { instructions, evidence, parkedAt, resumeAt, seq } = pending;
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
      <Markdown text={instructions} />
      {withEvidence && evidence.length > 0 && (
        <Section title="Evidence">
          {evidence.map((path) => (
            <FileView
              key={path}
              sessionId={sessionId}
              path={path}
              size={files.find((file) => file.path === path)?.size}
              version={seq}
            />
          ))}
        </Section>
      )}
    </>
  );
}

export function Conversation({ title, messages }: { title: string } & Pick<SessionView, "messages">): ReactNode {
  const [shown, setShown] = useState(LATEST_MESSAGES);
  const spoken = [...messages.entries()].filter(([, { role, text }]) => /^(user|assistant)$/.test(role) && text.trim());
  if (spoken.length === 0) return null;
  return (
    <Section title={title}>
      {spoken.length > shown && <Button onClick={() => setShown(shown * 4)}>Show earlier messages</Button>}
      <div className="conversation">
        {spoken.slice(-shown).map(([position, { role, text }]) => (
          <MessageRow key={position} from={role === "user" ? "person" : "agent"} text={text} />
        ))}
      </div>
    </Section>
  );
}
