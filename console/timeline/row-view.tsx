import { Bot, Paperclip, Scale, SquareTerminal, UserRound, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import type { StateType } from "../../src/server/index.js";
import { FileName } from "../files/file-view.js";
import { formatCost, formatCount, formatDuration } from "../format.js";
import { sessionHref } from "../route.js";
import { Badge, STATE_LOOKS } from "../ui/badge.js";
import { CodeBlock, LongText } from "../ui/code-block.js";
import { Markdown } from "../ui/markdown.js";
import { CallRow } from "./call-row.js";
import { Entry, LineText, Progress } from "./entry.js";
import { lineOf } from "./lines.js";
import type { Row } from "./rows.js";

type RowOf<Kind extends Row["kind"]> = Extract<Row, { kind: Kind }>;

interface RowViewProps {
  row: Row;
  stateTypes: ReadonlyMap<string, StateType>;
  /** Whether work that has no result yet may still get one. */
  running: boolean;
  expanded: boolean;
  onToggle(): void;
}

export function RowView({ row, stateTypes, running, expanded, onToggle }: RowViewProps): ReactNode {
  switch (row.kind) {
    case "state":
      return <StateRow row={row} type={stateTypes.get(row.state)} />;
    case "message":
      return <MessageRow from={row.from} text={row.text} files={row.files} sender={row.sender} />;
    case "call":
      return <CallRow row={row} running={running} expanded={expanded} onToggle={onToggle} />;
    case "run":
      return <RunRow row={row} running={running} />;
    case "child":
      return (
        <Entry icon={Workflow} tone={row.status === "error" ? "red" : "accent"}>
          <div className="entry-line">
            <span className="entry-label">Sub-workflow</span>
            <a href={sessionHref(row.sessionId)}>{row.workflow}</a>
            <Progress status={row.status} running={running} />
          </div>
        </Entry>
      );
    case "line": {
      const line = lineOf(row.event);
      return (
        <Entry icon={line.icon} tone={line.tone}>
          <LineText line={line} />
        </Entry>
      );
    }
  }
}

function StateRow({ row: { state, tokens, costUsd }, type }: { row: RowOf<"state">; type?: StateType }): ReactNode {
  const { icon, tone } = type ? STATE_LOOKS[type] : { icon: undefined, tone: "neutral" as const };
  const facts = [tokens > 0 && formatCount(tokens, "token"), costUsd !== undefined && formatCost(costUsd)];
  return (
    <div className="state-row">
      <Badge label={state} tone={tone} icon={icon} />
      <span className="muted">{facts.filter(Boolean).join(" · ")}</span>
    </div>
  );
}

export function MessageRow({ from, text, files, sender }: Omit<RowOf<"message">, "kind" | "step" | "ts">): ReactNode {
  const person = from === "person";
  return (
    <Entry icon={person ? UserRound : Bot} tone={person ? "accent" : "blue"}>
      <div className="bubble" data-tone={person ? "accent" : "neutral"}>
        <span className={sender ? "muted small" : "visually-hidden"}>{sender ?? (person ? "Person" : "Agent")}: </span>
        {person ? <LongText text={text} /> : <Markdown text={text} />}
        {files?.map(({ path }) => (
          <p key={path} className="row small">
            <Paperclip aria-label="Attached" />
            <FileName path={path} />
          </p>
        ))}
      </div>
    </Entry>
  );
}

export function DraftRow({ text, setback }: { text: string; setback?: string }): ReactNode {
  return (
    <Entry icon={Bot} tone="blue">
      <div className="bubble draft verbatim" data-tone="neutral">
        {text || <span className="muted">{setback ? `Trying again: ${setback}` : "Thinking"}</span>}
        <span className="caret pulse" />
      </div>
    </Entry>
  );
}

function RunRow({ row: { script, output, result }, running }: { row: RowOf<"run">; running: boolean }): ReactNode {
  const tone = result?.status === "error" ? "red" : script ? "green" : "violet";
  return (
    <Entry icon={script ? SquareTerminal : Scale} tone={tone}>
      <div className="entry-line">
        <span className="entry-label">{script ? "Script" : "Grading"}</span>
        {script && <code className="truncate">{script}</code>}
        {result && <span className="muted small">{formatDuration(result.durationMs)}</span>}
        <Progress status={result?.status} running={running} />
      </div>
      {output.length > 0 && <CodeBlock text={output.join("\n")} />}
      {result?.reason && (
        <p className="refusal verbatim" data-tone="red">
          {result.reason}
        </p>
      )}
    </Entry>
  );
}
