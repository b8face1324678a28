import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Badge } from "../ui/badge.js";
import type { Tone } from "../ui/tone.js";
import type { Line } from "./lines.js";

export function Entry({
  icon: Icon,
  tone,
  children,
}: {
  icon: LucideIcon;
  tone: Tone;
  children: ReactNode;
}): ReactNode {
  return (
    <div className="entry">
      <span className="entry-icon" data-tone={tone}>
        <Icon />
      </span>
      <div className="entry-body">{children}</div>
    </div>
  );
}

export function LineText({ line: { label, detail } }: { line: Line }): ReactNode {
  return (
    <span className="entry-text">
      <span className="entry-label">{label}</span> <span className="muted verbatim">{detail}</span>
    </span>
  );
}

/** Nothing for work that succeeded. */
export function Progress({ status, running }: { status?: "ok" | "error"; running: boolean }): ReactNode {
  if (status === "error") return <Badge label="Failed" tone="red" />;
  if (status === "ok") return null;
  return running ? (
    <Badge label="Running" tone="accent" icon={LoaderCircle} />
  ) : (
    <Badge label="No result" tone="neutral" />
  );
}
