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
