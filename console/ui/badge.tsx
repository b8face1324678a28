import {
  Ban,
  Bot,
  CircleCheck,
  CircleX,
  Clock,
  Code,
  LoaderCircle,
  type LucideIcon,
  Scale,
  UserRound,
} from "lucide-react";
import type { ReactNode } from "react";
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
  rejected: { label: "Rejected", tone: "neutral", icon: Ban },
};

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
      {label}
    </span>
  );
}
