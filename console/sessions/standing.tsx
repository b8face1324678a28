import { Clock, Hourglass, UserRound } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity, SessionSummary, SessionView } from "../../src/server/index.js";
import { formatApprovers } from "../format.js";
import { titleOf } from "../inbox/request.js";
import { hrefOf } from "../route.js";
import { sessionLook } from "../ui/badge.js";
import { Notice } from "../ui/feedback.js";
import { Deadline } from "../ui/time.js";

/** What a session is waiting for, or why it stopped. */
export function Standing({ session, me }: { session: SessionView; me: Identity }): ReactNode {
  const { sessionId, pending, exit, rejected, may } = session;
  if (session.retryAt) {
    return (
      <Notice icon={Hourglass} tone="amber" title="Waiting out an outage">
        {session.cause} <Deadline verb="Next try" at={session.retryAt} />
      </Notice>
    );
  }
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
        Waiting for {may.decide ? "your decision" : formatApprovers(pending.approvers)}.{" "}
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
  if (exit?.success === false || rejected !== undefined) {
    const { icon, tone, label } = sessionLook(session);
    return (
      <Notice icon={icon} tone={tone} title={label}>
        {endingOf(session)}
      </Notice>
    );
  }
  return null;
}

/** Why a session needs someone, in a line. */
export function causeOf(session: SessionSummary): string {
  const unknown = session.unsettled?.map(({ tool }) => `The outcome of ${tool} is unknown.`) ?? [];
  if (unknown.length === 0 && session.attention?.reason === "outcome-unknown")
    unknown.push("A child’s call has an unknown outcome.");
  return [...new Set(unknown), session.cause, endingOf(session)].filter(Boolean).join(" ");
}

function endingOf({ attention, exit, rejected }: SessionSummary): string | undefined {
  if (attention?.by) return `Cancelled by ${attention.by}.`;
  return exit?.success === false ? exit.reason : rejected;
}
