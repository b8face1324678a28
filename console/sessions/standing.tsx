import { Clock, UserRound } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity, SessionView } from "../../src/server/index.js";
import { titleOf } from "../inbox/request.js";
import { hrefOf } from "../route.js";
import { sessionLook } from "../ui/badge.js";
import { Notice } from "../ui/feedback.js";
import { Deadline } from "../ui/time.js";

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
      <Notice icon={UserRound} tone="amber" title={titleOf(pending)} action={review}>
        Waiting for {may.decide ? "your decision" : pending.approvers.join(" or ") || "an approver"}.{" "}
        {pending.resumeAt && <Deadline verb="Times out" at={pending.resumeAt} />}
      </Notice>
    );
  }
  if (pending) {
    return (
      <Notice icon={Clock} tone="blue" title="Waiting for input">
        {pending.reason} {pending.resumeAt && <Deadline verb="Wakes" at={pending.resumeAt} />}
      </Notice>
    );
  }
  const reason = exit && !exit.success ? exit.reason : rejected;
  if (reason !== undefined) {
    const { icon, tone, label } = sessionLook(session);
    return (
      <Notice icon={icon} tone={tone} title={label}>
        {reason}
      </Notice>
    );
  }
  return null;
}
