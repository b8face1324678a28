import { CircleCheck, CircleX, Clock, Info, LoaderCircle, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity } from "../../src/server/index.js";
import { SENDER } from "../../src/session/deciders.js";
import { sentenceCase } from "../format.js";
import { endingLook, type Look } from "../ui/badge.js";
import { Notice } from "../ui/feedback.js";
import { RelativeTime } from "../ui/time.js";
import { Value } from "../ui/values.js";
import { labelOf } from "./decision-form.js";
import type { Asked, Result } from "./outcomes.js";

type Ended = Asked & Required<Pick<Asked, "ending">>;

interface VerdictProps {
  request: Ended;
  result: Result;
  me: Identity;
  action?: ReactNode;
}

/** Says how a request ended and what came of it. It is green only once the work has finished without a fault. */
export function Verdict({ request, result, me, action }: VerdictProps): ReactNode {
  const choice = choiceOf(request);
  const isMine = choice?.by === me.name;
  const { icon, tone, label } = lookOf(result, isMine);
  const title = isMine ? "You decided this" : `${nameOf(choice?.by)} has already decided this`;
  return (
    <Notice
      icon={choice ? icon : Clock}
      tone={choice || tone === "red" ? tone : "amber"}
      title={choice ? title + label : withoutChoice(request)}
      action={action}
    >
      <Ending request={request} me={me} />
      {result.faults.map((fault) => (
        <p key={fault}>{fault}</p>
      ))}
      <p>{sentenceOf(result)}</p>
    </Notice>
  );
}

/** What was chosen, by whom and when, with their comment. */
export function Ending({ request, me }: { request: Ended; me: Identity }): ReactNode {
  const { ending } = request;
  const choice = choiceOf(request);
  const lapse = ending.type === "advance" ? `It timed out to “${sentenceCase(ending.to)}”` : "It stopped waiting";
  return (
    <>
      <p>
        {choice ? `${choice.by === me.name ? "You" : nameOf(choice.by)} chose “${choice.label}”` : lapse}{" "}
        <RelativeTime at={ending.ts} />.
      </p>
      {ending.type === "confirmation" && ending.args && (
        <>
          <p>The arguments were changed to:</p>
          <Value value={ending.args} />
        </>
      )}
      {"comment" in ending && ending.comment && <p>Comment: {ending.comment}</p>}
    </>
  );
}

/** Nothing where the request ended without anyone choosing. */
function choiceOf({ ending, pending: { transitions } }: Ended): { by?: string; label: string } | undefined {
  if (ending.type === "decided") {
    const transition = transitions.find(({ to }) => to === ending.to) ?? { to: ending.to };
    return { by: ending.by, label: labelOf(transition, transitions) };
  }
  if (ending.type !== "confirmation" || ending.answer === "expired" || ending.answer === "withdrawn") return undefined;
  return { by: ending.by, label: ending.answer === "approved" ? "Approve" : "Reject" };
}

function nameOf(by = "Someone"): string {
  return by === SENDER ? "The customer" : by;
}

function withoutChoice({ ending }: Ended): string {
  if (ending.type === "confirmation" && ending.answer === "withdrawn") return "The customer withdrew it";
  if (ending.type !== "turn-end") return "Nobody decided in time";
  return ending.code === "turn-cancelled" ? "The session was cancelled" : "The session ended without a decision";
}

/** `label` completes the title. */
function lookOf({ end, outage, faults }: Result, isMine: boolean): Look {
  if (end?.type === "turn-end" && end.kind !== "completed") {
    return { icon: CircleX, tone: "red", label: ", but the work did not finish" };
  }
  if (faults.length > 0) return { icon: TriangleAlert, tone: "red", label: ", but something then failed" };
  if (!end) return { icon: LoaderCircle, tone: outage ? "amber" : "blue", label: "" };
  return end.type === "turn-end" && isMine
    ? { icon: CircleCheck, tone: "green", label: "" }
    : { icon: Info, tone: "blue", label: "" };
}

function sentenceOf({ end, outage }: Result): string {
  if (outage) return `The session is waiting out an outage, and goes on by itself. ${outage}`;
  if (!end) return "The session is still working on it.";
  if (end.type === "parked") {
    const { pending } = end;
    return pending.channel === "input" ? `It now waits for: ${pending.reason}` : "It now waits for another decision.";
  }
  if (end.kind === "completed") return `The session completed in “${sentenceCase(end.state)}”.`;
  return `${endingLook(end.kind, end.code).label}. ${end.reason ?? ""}`;
}
