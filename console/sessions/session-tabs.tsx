import { Braces, ChevronRight, FolderOpen, Lock } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { FileEntry, SessionView, SignatureEntry } from "../../src/server/index.js";
import { FileName, FileView } from "../files/file-view.js";
import { formatSize, sentenceCase } from "../format.js";
import { sessionHref } from "../route.js";
import { Badge, STATUS_LOOKS } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { JsonBlock } from "../ui/code-block.js";
import { Empty } from "../ui/feedback.js";
import { Markdown } from "../ui/markdown.js";
import { Value } from "../ui/values.js";

/** More files than this are listed, and read only when opened. */
const OPEN_FILES = 4;

interface VariablesProps {
  session: SessionView;
  /** What the workflow's triggers say of its variables. */
  declared: readonly SignatureEntry[];
}

export function Variables({ session, declared }: VariablesProps): ReactNode {
  const [asJson, setAsJson] = useState(false);
  const entries = Object.entries(session.variables);
  if (entries.length === 0) {
    return (
      <Empty icon={Braces} title="No variables">
        What a trigger passes in, and what states set, appears here.
      </Empty>
    );
  }
  return (
    <ul className="divided">
      {entries.map(([name, { value, locked }]) => (
        <li key={name} className="stack tight">
          <div className="row">
            <code className="entry-label">{name}</code>
            {locked && <Badge label="Locked" tone="amber" icon={Lock} />}
            {Object.hasOwn(session.returns ?? {}, name) && <Badge label="Returned" tone="green" />}
          </div>
          {asJson ? (
            <JsonBlock value={value} />
          ) : (
            <Typed session={session} value={value} entry={declared.find((entry) => entry.name === name)} />
          )}
        </li>
      ))}
      <li>
        <Button onClick={() => setAsJson(!asJson)}>{asJson ? "Show formatted" : "Show as JSON"}</Button>
      </li>
    </ul>
  );
}

export function Returns({ session, declared }: VariablesProps): ReactNode {
  return (
    <ul className="divided">
      {Object.entries(session.returns ?? {}).map(([name, value]) => {
        const entry = declared.find((each) => each.name === name);
        return (
          <li key={name} className="stack tight">
            <p>
              <span className="entry-label">{sentenceCase(name)}</span>{" "}
              <span className="muted">{entry?.description}</span>
            </p>
            <Typed session={session} value={value} entry={entry} />
          </li>
        );
      })}
    </ul>
  );
}

/** A file is shown in place of its path, and Markdown is formatted. */
function Typed({ session, value, entry }: { session: SessionView; value: unknown; entry?: SignatureEntry }): ReactNode {
  const path = typeof value === "string" && value.replace(/^\//, "");
  const file = session.files.find((each) => each.path === path);
  if (file) return <File session={session} file={file} startsOpen={entry?.type === "file"} />;
  if (entry?.content === "markdown" && typeof value === "string") return <Markdown text={value} />;
  return (
    <div>
      <Value value={value} />
    </div>
  );
}

export function Files({ session }: { session: SessionView }): ReactNode {
  if (session.files.length === 0) {
    return (
      <Empty icon={FolderOpen} title="No files">
        The files that this session is given, or writes, appear here.
      </Empty>
    );
  }
  return (
    <div className="stack tight padded">
      {session.files.map((file) => (
        <File key={file.path} session={session} file={file} startsOpen={session.files.length <= OPEN_FILES} />
      ))}
    </div>
  );
}

function File({
  session,
  file,
  startsOpen,
}: {
  session: SessionView;
  file: FileEntry;
  startsOpen: boolean;
}): ReactNode {
  const [open, setOpen] = useState(startsOpen);
  // A running session's files are read again as their sizes change, and once more when it stops.
  const version = session.status === "running" ? -file.size : session.steps;
  if (open) return <FileView sessionId={session.sessionId} {...file} version={version} />;
  return (
    <button type="button" className="file file-closed row" onClick={() => setOpen(true)}>
      <ChevronRight className="muted" />
      <FileName path={file.path} />
      <span className="file-size muted small">{formatSize(file.size)}</span>
    </button>
  );
}

export function Children({ session: { children } }: { session: SessionView }): ReactNode {
  return (
    <ul className="divided">
      {children.map(({ sessionId, title, workflow, state, status }) => (
        <li key={sessionId} className="row child">
          <div className="truncate">
            <a className="row-link truncate" href={sessionHref(sessionId)}>
              {title ?? sessionId}
            </a>
            <span className="muted small">
              {workflow} / {state}
            </span>
          </div>
          <span className="push" />
          <Badge {...STATUS_LOOKS[status]} />
        </li>
      ))}
    </ul>
  );
}
