import { ArrowRight, Check, LoaderCircle, Lock, Undo2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { DecisionBody, Identity, PendingDecision, SessionView, Transition } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { sentenceCase } from "../format.js";
import { ErrorNotice, Notice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";

const CHOICE_LOOKS = {
  approve: { icon: Check, tone: "green" },
  reject: { icon: X, tone: "red" },
  refine: { icon: Undo2, tone: "amber" },
  none: { icon: ArrowRight, tone: "accent" },
};

interface DecisionFormProps {
  session: SessionView;
  pending: PendingDecision;
  me: Identity;
}

export function DecisionForm({ session, pending, me }: DecisionFormProps): ReactNode {
  const [comment, setComment] = useState("");
  // It waits for the turn, so that losing a race to another approver is answered as a conflict.
  const decision = useSubmission((body: DecisionBody, headers) =>
    api("POST /v1/sessions/:id/decision", { params: { id: session.sessionId }, body, headers }),
  );

  if (!session.may.decide && !decision.isPending) {
    const approvers = pending.approvers.join(" or ") || "an approver";
    return (
      <Notice icon={Lock} tone="amber" title="This is not yours to decide">
        Only {approvers} may decide it. You are signed in as {me.name}.
      </Notice>
    );
  }

  const { transitions, seq } = pending;
  return (
    <div className="stack decision-form">
      <ErrorNotice title="The decision was not confirmed" error={decision.error} />
      <Field label="Comment" optional>
        {(control) => (
          <textarea {...control} rows={2} value={comment} onChange={(event) => setComment(event.target.value)} />
        )}
      </Field>
      <div className="choices">
        {transitions.map((transition) => (
          <Choice
            key={transition.to}
            transition={transition}
            label={labelOf(transition, transitions)}
            sending={decision.isPending ? decision.variables.to : undefined}
            onChoose={() => decision.mutate({ to: transition.to, seq, comment: comment.trim() || undefined })}
          />
        ))}
      </div>
    </div>
  );
}

/** "Approve", unless that would not tell it from another. */
function labelOf({ to, type = "none" }: Transition, all: Transition[]): string {
  const telling = type !== "none" && all.filter((other) => other.type === type).length === 1;
  return sentenceCase(telling ? type : to);
}

interface ChoiceProps {
  transition: Transition;
  label: string;
  /** The target of the decision that is on its way. */
  sending?: string;
  onChoose(): void;
}

function Choice({ transition: { to, type = "none", description }, label, sending, onChoose }: ChoiceProps): ReactNode {
  const { icon: Icon, tone } = CHOICE_LOOKS[type];
  return (
    <button
      type="button"
      className="choice"
      data-tone={tone}
      aria-disabled={sending !== undefined}
      onClick={sending === undefined ? onChoose : undefined}
    >
      {sending === to ? <LoaderCircle className="spin" /> : <Icon />}
      <strong>{label}</strong>
      <span>{description}</span>
    </button>
  );
}
