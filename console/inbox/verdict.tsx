import { CircleCheck, CircleX, Clock, Info, LoaderCircle, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Identity } from "../../src/server/index.js";
import { sentenceCase } from "../format.js";
import { endingLook, type Look } from "../ui/badge.js";
import { Notice } from "../ui/feedback.js";
import { RelativeTime } from "../ui/time.js";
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
  const { ending } = request;
  const { icon, tone, label } = lookOf(result, ending.type === "decided" && ending.by === me.name);
  const wasDecided = ending.type === "decided";
  const title = wasDecided
    ? `${ending.by === me.name ? "You decided this" : `${ending.by ?? "Someone else"} has already decided this`}${label}`
    : endingOf(request);
  return (
    <Notice
      icon={wasDecided ? icon : Clock}
      tone={wasDecided || tone === "red" ? tone : "amber"}
      title={title}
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
  const { ending, pending } = request;
  const choice = ending.type === "decided" ? pending.transitions.find(({ to }) => to === ending.to) : undefined;
  return (
    <>
      <p>
        {choice ? `${nameOf(ending, me)} chose “${labelOf(choice, pending.transitions)}”` : pastOf(ending)}{" "}
        <RelativeTime at={ending.ts} />.
      </p>
      {"comment" in ending && ending.comment && <p>Comment: {ending.comment}</p>}
    </>
  );
}

function nameOf(ending: Ended["ending"], me: Identity): string {
  const by = "by" in ending ? ending.by : undefined;
  return by === me.name ? "You" : (by ?? "Someone");
}

function pastOf(ending: Ended["ending"]): string {
  return ending.type === "advance" ? `It timed out to “${sentenceCase(ending.to)}”` : "It stopped waiting";
}

function endingOf({ ending }: Ended): string {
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
