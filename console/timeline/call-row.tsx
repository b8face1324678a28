import { ChevronRight, ShieldX, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { Badge } from "../ui/badge.js";
import { CodeBlock, JsonBlock } from "../ui/code-block.js";
import { Entry, LineText, Progress } from "./entry.js";
import { lineOf } from "./lines.js";
import type { Row } from "./rows.js";

const PREVIEW_CHARS = 160;

interface CallRowProps {
  row: Extract<Row, { kind: "call" }>;
  running: boolean;
  expanded: boolean;
  onToggle(): void;
}

export function CallRow({ row: { call, result, effect }, running, expanded, onToggle }: CallRowProps): ReactNode {
  const blocked = call.type === "tool-blocked";
  const line = effect && lineOf(effect);
  const tone = blocked || result?.status === "error" ? "red" : "neutral";
  return (
    <Entry icon={line?.icon ?? (blocked ? ShieldX : Wrench)} tone={line?.tone ?? tone}>
      <button type="button" className="entry-line call" aria-expanded={expanded} onClick={onToggle}>
        {line ? (
          <LineText line={line} />
        ) : (
          <>
            <code className="entry-label">{call.tool}</code>
            <span className="muted truncate">{previewOf(call.args)}</span>
            {blocked ? <Badge label="Blocked" tone="red" /> : <Progress status={result?.status} running={running} />}
          </>
        )}
        <ChevronRight className="call-chevron" />
      </button>
      {blocked && (
        <p className="refusal verbatim" data-tone="red">
          <code>{call.rule}</code> {call.reason}
        </p>
      )}
      {expanded && (
        <div className="stack tight call-detail">
          <span className="muted small">
            Arguments of <code>{call.tool}</code>
            {call.origin && `, from a ${call.origin}`}
          </span>
          <JsonBlock value={call.args} />
          {result && (
            <span className="muted small">
              {result.text === undefined ? "The result is too long to list." : "Result"}
            </span>
          )}
          {result?.text !== undefined && <CodeBlock text={result.text} json={/^[[{]/.test(result.text)} />}
        </div>
      )}
    </Entry>
  );
}

function previewOf(args: unknown): string {
  const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  const parts =
    typeof args === "object" && args
      ? Object.entries(args).map(([name, value]) => `${name}: ${shown(value)}`)
      : [String(args ?? "")];
  return parts.join(", ").slice(0, PREVIEW_CHARS);
}
