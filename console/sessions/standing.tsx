import { Ban, CircleX, Clock, UserRound } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity, SessionView } from "../../src/server/index.js";
import { sentenceCase } from "../format.js";
import { hrefOf } from "../route.js";
import { Notice } from "../ui/feedback.js";
import { RelativeTime } from "../ui/time.js";

/** What a session is waiting for, or why it stopped. */
export function Standing({ session, me }: { session: SessionView; me: Identity }): ReactNode {
  const { sessionId, pending, exit, rejected, may } = session;
  if (pending?.channel === "decision") {
    const review = me.role !== "caller" && (
      <a
        className={may.decide ? "button primary" : "button"}
        href={hrefOf("inbox", { id: pending.child?.sessionId ?? sessionId })}
      >
        Review
      </a>
    );
    return (
      <Notice icon={UserRound} tone="amber" title={pending.title ?? sentenceCase(pending.state)} action={review}>
        Waiting for {may.decide ? "your decision" : pending.approvers.join(" or ") || "an approver"}.
      </Notice>
    );
  }
  if (pending) {
    return (
      <Notice icon={Clock} tone="blue" title="Waiting for input">
        {pending.reason}
        {pending.resumeAt && " · wakes "}
        {pending.resumeAt && <RelativeTime at={pending.resumeAt} />}
      </Notice>
    );
  }
  if (exit && !exit.success) {
    return (
      <Notice icon={CircleX} tone="red" title={`Failed: ${exit.code}`}>
        {exit.reason}
      </Notice>
    );
  }
  return (
    rejected && (
      <Notice icon={Ban} title="Rejected">
        {rejected}
      </Notice>
    )
  );
}
