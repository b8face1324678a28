import { Braces, ChevronRight, FolderOpen, Lock } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { FileEntry, SessionView } from "../../src/server/index.js";
import { FileView } from "../files/file-view.js";
import { formatSize } from "../format.js";
import { sessionHref } from "../route.js";
import { Badge, STATUS_LOOKS } from "../ui/badge.js";
import { JsonBlock } from "../ui/code-block.js";
import { Empty } from "../ui/feedback.js";

/** More files than this are listed, and read only when opened. */
const OPEN_FILES = 4;

export function Variables({ session: { variables, returns = {} } }: { session: SessionView }): ReactNode {
  const entries = Object.entries(variables);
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
            {Object.hasOwn(returns, name) && <Badge label="Returned" tone="green" />}
          </div>
          <JsonBlock value={value} />
        </li>
      ))}
    </ul>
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
        <File key={file.path} session={session} file={file} />
      ))}
    </div>
  );
}

function File({ session, file }: { session: SessionView; file: FileEntry }): ReactNode {
  const [open, setOpen] = useState(session.files.length <= OPEN_FILES);
  // A running session's files are read again as their sizes change, and once more when it stops.
  const version = session.status === "running" ? -file.size : session.steps;
  if (open) return <FileView sessionId={session.sessionId} {...file} version={version} />;
  return (
    <button type="button" className="file file-closed row" onClick={() => setOpen(true)}>
      <ChevronRight className="muted" />
      <code className="truncate">{file.path}</code>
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
