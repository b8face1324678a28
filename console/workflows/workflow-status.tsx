import { Ban, CircleCheck, CircleX, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { WorkflowSummary } from "../../src/server/index.js";
import { Badge, type Look } from "../ui/badge.js";

const LOOKS: Record<WorkflowSummary["status"] | "disabled", Look> = {
  ok: { label: "Ready", tone: "green", icon: CircleCheck },
  stale: { label: "Last good version", tone: "amber", icon: TriangleAlert },
  invalid: { label: "Invalid", tone: "red", icon: CircleX },
  disabled: { label: "Disabled", tone: "neutral", icon: Ban },
};

export function WorkflowStatus({ workflow: { status, disabled } }: { workflow: WorkflowSummary }): ReactNode {
  return <Badge {...LOOKS[disabled ? "disabled" : status]} />;
}
