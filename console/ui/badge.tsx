import {
  Ban,
  Bot,
  CircleCheck,
  CircleHelp,
  CircleStop,
  CircleX,
  Clock,
  Code,
  Gauge,
  LoaderCircle,
  type LucideIcon,
  RotateCw,
  Scale,
  Unplug,
  UserRound,
} from "lucide-react";
import type { ReactNode } from "react";
import type { SessionSummary } from "../../src/server/index.js";
import type { StateType } from "../../src/spec/machine.js";
import type { SessionStatus } from "../../src/store/port.js";
import type { Tone } from "./tone.js";

export interface Look {
  label: string;
  tone: Tone;
  icon: LucideIcon;
}

export const STATUS_LOOKS: Record<SessionStatus, Look> = {
  running: { label: "Running", tone: "accent", icon: LoaderCircle },
  awaiting_decision: { label: "Awaiting decision", tone: "amber", icon: UserRound },
  awaiting_input: { label: "Awaiting input", tone: "blue", icon: Clock },
  completed: { label: "Completed", tone: "green", icon: CircleCheck },
  failed: { label: "Failed", tone: "red", icon: CircleX },
  rejected: { label: "Rejected", tone: "violet", icon: Ban },
};

/** Failures that are the runtime's doing, or an operator's. Any other code is one that the workflow raised. */
const FAILURE_LOOKS = new Map<string | undefined, Look>([
  ["turn-cancelled", { label: "Cancelled", tone: "neutral", icon: CircleStop }],
  ["turn-error", { label: "Crashed", tone: "red", icon: Unplug }],
  ["budget-exceeded", { label: "Over budget", tone: "red", icon: Gauge }],
  ["recursion-limit", { label: "Too many steps", tone: "red", icon: Gauge }],
]);

export function wasRaised({ exit }: SessionSummary): boolean {
  return exit?.success === false && !FAILURE_LOOKS.has(exit.code);
}

export function endingLook(kind: "completed" | "failed" | "rejected" | "parked", code?: string): Look {
  if (kind === "parked") return STATUS_LOOKS.awaiting_input;
  if (kind !== "failed") return STATUS_LOOKS[kind];
  return FAILURE_LOOKS.get(code) ?? { ...STATUS_LOOKS.failed, label: code ? `Failed: ${code}` : "Failed" };
}

export function sessionLook({ status, exit, retryAt, attention }: SessionSummary): Look {
  if (retryAt) return { label: "Retrying", tone: "amber", icon: RotateCw };
  if (attention?.reason === "outcome-unknown" && status === "completed") {
    return { label: "Outcome unknown", tone: "amber", icon: CircleHelp };
  }
  return exit && !exit.success ? endingLook("failed", exit.code) : STATUS_LOOKS[status];
}

export const STATE_LOOKS: Record<StateType, Look> = {
  agent: { label: "Agent", tone: "blue", icon: Bot },
  code: { label: "Code", tone: "green", icon: Code },
  grader: { label: "Grader", tone: "violet", icon: Scale },
  human: { label: "Human", tone: "amber", icon: UserRound },
};

export function Badge({ label, tone, icon: Icon }: Omit<Look, "icon"> & Partial<Look>): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {Icon && <Icon className={Icon === LoaderCircle ? "spin" : undefined} />}
      <span className="truncate">{label}</span>
    </span>
  );
}
