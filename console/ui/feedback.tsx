// What a view shows in place of its content: loading, nothing yet, or what went wrong.
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, LoaderCircle, Lock, type LucideIcon, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { statusOf } from "../api/http.js";
import { Button } from "./button.js";
import type { Tone } from "./tone.js";

interface MessageProps {
  icon: LucideIcon;
  tone?: Tone;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, tone = "neutral", title, children, action }: MessageProps): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon" data-tone={tone}>
        <Icon />
      </span>
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Notice({ icon: Icon, tone = "neutral", title, children, action }: MessageProps): ReactNode {
  return (
    <div className="notice" data-tone={tone} role={tone === "red" ? "alert" : "status"}>
      <Icon className={Icon === LoaderCircle ? "spin" : undefined} />
      <div className="notice-text verbatim">
        <strong>{title}</strong>
        {children}
      </div>
      {action}
    </div>
  );
}

export function ErrorNotice({ title, error }: { title: string; error: Error | null }): ReactNode {
  if (!error) return null;
  return (
    <Notice icon={CircleAlert} tone="red" title={title}>
      {error.message}
    </Notice>
  );
}

export function Skeleton(): ReactNode {
  return (
    <div className="skeleton pulse" role="status">
      <span className="visually-hidden">Loading</span>
      <i />
      <i />
      <i />
    </div>
  );
}

function isGone(error: Error | null): boolean {
  return statusOf(error) === 403 || statusOf(error) === 404;
}

export function Failure({ error, onRetry }: { error: Error; onRetry(): void }): ReactNode {
  const status = statusOf(error);
  const retry = <Button onClick={onRetry}>Try again</Button>;
  if (isGone(error)) {
    return (
      <Empty
        icon={status === 403 ? Lock : SearchX}
        title={status === 403 ? "Not open to you" : "Not found"}
        action={retry}
      >
        {error.message}
      </Empty>
    );
  }
  return (
    <Empty icon={CircleAlert} tone="red" title="This could not be loaded" action={retry}>
      {error.message}
    </Empty>
  );
}

interface LoadedProps<Data> {
  query: Pick<UseQueryResult<Data>, "data" | "error"> & { refetch(): unknown };
  children(data: Data): ReactNode;
}

/** What was loaded stays on show while the server is away, but not once it says that the thing is gone. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  if (query.data !== undefined && !isGone(query.error)) return children(query.data);
  return query.error ? <Failure error={query.error} onRetry={() => query.refetch()} /> : <Skeleton />;
}
