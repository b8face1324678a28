import { type ReactNode, useEffect, useState } from "react";
import { formatRelative } from "../format.js";

export function RelativeTime({ at }: { at: string | number }): ReactNode {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 30_000);
    return () => clearInterval(timer);
  }, []);
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {formatRelative(date.getTime(), Date.now())}
    </time>
  );
}

const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const minutes = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const instants = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });

/** The day and the minute, in the reader's own zone. */
export function Moment({ at }: { at: string | number }): ReactNode {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={instants.format(date)}>
      <span>{days.format(date)}</span> <span>{minutes.format(date)}</span>
    </time>
  );
}

/** When a decision times out, or a wait is over. */
export function Deadline({ verb, at }: { verb: string; at: string }): ReactNode {
  return (
    <span className="deadline">
      {verb} <RelativeTime at={at} />
    </span>
  );
}
