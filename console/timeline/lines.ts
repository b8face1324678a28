// The words for each event that takes one line of the timeline.
import {
  ArrowRight,
  Ban,
  Braces,
  Clock,
  FoldVertical,
  GitFork,
  Hourglass,
  Info,
  RotateCcw,
  Scale,
  ShieldCheck,
  TriangleAlert,
  UserRound,
  UserRoundCheck,
  Zap,
} from "lucide-react";
import { formatApprovers, formatCount, sentenceCase } from "../format.js";
import { endingLook, type Look } from "../ui/badge.js";
import type { LineEvent } from "./rows.js";

export interface Line extends Look {
  detail?: string;
}

const HOOK_TONES = { ok: "neutral", correct: "amber", veto: "red", error: "red" } as const;

export function lineOf(event: LineEvent): Line {
  switch (event.type) {
    case "advance": {
      const { kind, to, reason: detail } = event;
      if (kind === "grader") return { icon: Scale, tone: "violet", label: `Verdict: on to ${to}`, detail };
      if (kind === "timeout") return { icon: Clock, tone: "amber", label: `Timed out to ${to}`, detail };
      return { icon: ArrowRight, tone: "neutral", label: `Advanced to ${to}`, detail };
    }
    case "decided":
      return {
        icon: UserRoundCheck,
        tone: "green",
        label: `${event.by ?? "Someone"} chose ${event.to}`,
        detail: event.comment,
      };
    case "confirmation": {
      const { answer, tool, by, comment: detail } = event;
      const label = `${sentenceCase(answer)}: ${tool}${by === undefined || by === "$user" ? "" : `, by ${by}`}`;
      return { icon: UserRoundCheck, tone: answer === "approved" ? "green" : "amber", label, detail };
    }
    case "parked": {
      const { pending } = event;
      if (pending.channel === "input")
        return { icon: Clock, tone: "blue", label: "Waiting for input", detail: pending.reason };
      const detail = `${pending.call ? `on ${pending.call.tool} ` : ""}from ${formatApprovers(pending.approvers)}`;
      return { icon: UserRound, tone: "amber", label: "Waiting for a decision", detail };
    }
    case "state-error-routed":
      return { icon: TriangleAlert, tone: "red", label: `Failed, and went to ${event.to}`, detail: event.reason };
    case "workflow-reset":
      return { icon: RotateCcw, tone: "amber", label: `Reset to ${event.to}`, detail: event.reason };
    case "raised":
      return { icon: TriangleAlert, tone: "red", label: `Raised ${event.code}`, detail: event.reason };
    case "delivered":
      return { icon: Zap, tone: "blue", label: `Received the event ${event.trigger}` };
    case "variables-set":
      return { icon: Braces, tone: "neutral", label: "Set", detail: event.names.join(", ") };
    case "hook-result": {
      const { phase, script, verdict, reason: detail } = event;
      return {
        icon: ShieldCheck,
        tone: HOOK_TONES[verdict],
        label: `${sentenceCase(phase)} hook ${script}: ${verdict}`,
        detail,
      };
    }
    case "note":
      return { icon: Info, tone: "neutral", label: "Note to the agent", detail: event.text };
    case "summarised":
      return { icon: FoldVertical, tone: "neutral", label: `Summarised ${formatCount(event.messages, "message")}` };
    case "turn-deferred":
      return { icon: Hourglass, tone: "amber", label: "Put aside for an outage", detail: event.cause };
    case "firing-refused":
      return { icon: Ban, tone: "red", label: "Refused an input", detail: event.reason };
    case "call-settled": {
      const label = `${event.by ?? "Someone"} recorded that ${event.tool} ${event.done ? "took effect" : "did nothing"}`;
      return { icon: UserRoundCheck, tone: "blue", label };
    }
    case "forked":
      return { icon: GitFork, tone: "accent", label: `Forked from step ${event.at}`, detail: `of ${event.from}` };
    case "turn-end":
      if (event.unanswered)
        return { icon: TriangleAlert, tone: "red", label: "Not answered", detail: event.unanswered };
      return { ...endingLook(event.kind, event.code), detail: event.reason };
  }
}
