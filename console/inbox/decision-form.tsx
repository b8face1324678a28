import { ArrowRight, Check, LoaderCircle, Pencil, Undo2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { DecisionBody, PendingDecision, Transition } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { sentenceCase } from "../format.js";
import { Button } from "../ui/button.js";
import { ErrorNotice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { Form, textIn, useArmed } from "../ui/form.js";
import { EditArguments } from "./edit-arguments.js";

const CHOICE_LOOKS = {
  approve: { icon: Check, tone: "green" },
  reject: { icon: X, tone: "red" },
  refine: { icon: Undo2, tone: "amber" },
  none: { icon: ArrowRight, tone: "accent" },
};

interface DecisionFormProps {
  sessionId: string;
  pending: PendingDecision;
  onSent(): void;
}

export function DecisionForm({ sessionId: id, pending, onSent }: DecisionFormProps): ReactNode {
  const { transitions, seq, call, decider } = pending;
  const [editing, setEditing] = useState<{ comment?: string }>();
  const name = `decision ${seq} ${id}`;
  const decision = useSubmission(name, async (body: DecisionBody, headers) => {
    await api("POST /v1/sessions/:id/decision", { params: { id }, body, headers });
    onSent();
  });
  const armed = useArmed(JSON.stringify(pending));

  function decide(values: FormData): void {
    decision.mutate({ to: String(values.get("to")), seq, comment: textIn(values, "comment") });
  }

  return (
    <>
      <Form className="stack decision-form" draft={name} onSubmit={decide}>
        <ErrorNotice title="The decision was not confirmed" error={decision.error} />
        <Field label="Comment" optional>
          {(control) => <textarea {...control} name="comment" rows={2} />}
        </Field>
        <div className="choices">
          {transitions.map((transition) => (
            <Choice
              key={transition.to}
              transition={transition}
              label={labelOf(transition, transitions)}
              ready={armed && !decision.isPending}
              sending={decision.isPending && decision.variables.to === transition.to}
            />
          ))}
        </div>
        {call && decider === "staff" && (
          <Button
            variant="quiet"
            icon={Pencil}
            unready={!armed}
            onClick={({ currentTarget: { form } }) =>
              setEditing({ comment: textIn(new FormData(form ?? undefined), "comment") })
            }
          >
            Change the arguments
          </Button>
        )}
      </Form>
      {call && editing && (
        <EditArguments
          call={call}
          draft={`arguments ${seq} ${id}`}
          comment={editing.comment}
          onApprove={(args, comment) => decision.mutateAsync({ to: "approve", seq, args, comment })}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}

/** "Approve", unless that would not tell it from another. */
export function labelOf({ to, type = "none" }: Transition, all: Transition[]): string {
  const telling = type !== "none" && all.filter((other) => other.type === type).length === 1;
  return sentenceCase(telling ? type : to);
}

interface ChoiceProps {
  transition: Transition;
  label: string;
  ready: boolean;
  sending: boolean;
}

function Choice({ transition: { to, type = "none", description }, label, ready, sending }: ChoiceProps): ReactNode {
  const { icon: Icon, tone } = CHOICE_LOOKS[type];
  return (
    <button
      type="submit"
      name="to"
      value={to}
      className="choice"
      data-tone={tone}
      aria-disabled={!ready}
      // `detail` counts the clicks in a row, however slowly this person's double click is set to be.
      onClick={(event) => (!ready || event.detail > 1) && event.preventDefault()}
    >
      {sending ? <LoaderCircle className="spin" /> : <Icon />}
      <strong>{label}</strong>
      <span>{description}</span>
    </button>
  );
}
