import { useQueryClient } from "@tanstack/react-query";
import { CircleCheck, Clock, Info } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { Identity } from "../../src/server/index.js";
import { sentenceCase } from "../format.js";
import type { LineEvent, Row } from "../timeline/rows.js";
import { Notice } from "../ui/feedback.js";

interface SettledProps {
  rows: readonly Row[];
  /** The park that was on show. Without one, the session's latest. */
  seq?: number;
  me: Identity;
  onward: ReactNode;
}

/** Says what became of a decision that is no longer waiting. */
export function Settled({ rows, seq, me, onward }: SettledProps): ReactNode {
  const client = useQueryClient();
  useEffect(() => void client.invalidateQueries({ queryKey: ["decisions"] }), [client]);

  // The button that had the focus has gone.
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (document.activeElement === document.body) box.current?.focus();
  }, []);
  return (
    <div ref={box} tabIndex={-1}>
      {noticeOf(endOfPark(rows, seq), me, onward)}
    </div>
  );
}

function endOfPark(rows: readonly Row[], seq: number | undefined): LineEvent | undefined {
  const events = rows.flatMap((row) => (row.kind === "line" ? [row.event] : []));
  const parked = events.findLastIndex(
    (event) => event.type === "parked" && (seq ?? event.pending.seq) === event.pending.seq,
  );
  if (parked < 0) return undefined;
  return events.slice(parked + 1).find(({ type }) => ["decided", "advance", "parked", "turn-end"].includes(type));
}

function noticeOf(event: LineEvent | undefined, me: Identity, action: ReactNode): ReactNode {
  if (event?.type === "decided") {
    const mine = event.by === me.name;
    const title = mine ? "You decided this" : `${event.by ?? "Someone else"} has already decided this`;
    return (
      <Notice icon={mine ? CircleCheck : Info} tone={mine ? "green" : "blue"} title={title} action={action}>
        It went on to “{sentenceCase(event.to)}”.{event.comment && `\nComment: ${event.comment}`}
      </Notice>
    );
  }
  if (event?.type === "advance" && event.kind === "timeout") {
    return (
      <Notice icon={Clock} tone="amber" title="Nobody decided in time" action={action}>
        It went on to “{sentenceCase(event.to)}”.
      </Notice>
    );
  }
  return (
    <Notice icon={Info} tone="blue" title="This is no longer waiting" action={action}>
      It has been decided, or the session has ended.
    </Notice>
  );
}
