// Calls that threw or were cut off, and so may or may not have taken effect.
import { CircleHelp } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Routes, SessionView } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { Button } from "../ui/button.js";
import { Notice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { textIn } from "../ui/form.js";
import { FormDialog } from "../ui/form-dialog.js";
import { Moment } from "../ui/time.js";
import { Facts, Value } from "../ui/values.js";

type Call = NonNullable<SessionView["unsettled"]>[number];

export function Unsettled({ session: { sessionId, unsettled = [], may } }: { session: SessionView }): ReactNode {
  const [open, setOpen] = useState<Call>();
  const [first] = unsettled;
  if (!first) return null;
  const settle = may.settle && <Button onClick={() => setOpen(first)}>Settle</Button>;
  return (
    <>
      <Notice icon={CircleHelp} tone="amber" title={`The outcome of ${first.tool} is unknown`} action={settle}>
        It may or may not have taken effect.{unsettled.length > 1 && ` So may ${unsettled.length - 1} more after it.`}
      </Notice>
      {open && <SettleDialog sessionId={sessionId} call={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}

function SettleDialog({ sessionId: id, call, onClose }: { sessionId: string; call: Call; onClose(): void }): ReactNode {
  const name = `settle ${call.id} ${id}`;
  const settling = useSubmission(name, (body: Routes["POST /v1/sessions/:id/settle"]["body"]) =>
    api("POST /v1/sessions/:id/settle", { params: { id }, body }),
  );

  function settle(values: FormData): void {
    const done = values.get("done") === "yes";
    settling.mutate(
      { call: call.id, done, result: done ? textIn(values, "result") : undefined },
      { onSuccess: onClose },
    );
  }

  return (
    <FormDialog
      title={`Settle the call of ${call.tool}`}
      description="Look it up in the system behind the tool, and record what you find. This runs nothing."
      action="Record it"
      draft={name}
      submission={settling}
      onSubmit={settle}
      onClose={onClose}
    >
      <Facts
        facts={[
          ["Arguments", <Value key="args" value={call.args} />],
          ["Began", <Moment key="began" at={call.startedAt} />],
          [
            "Idempotency key",
            <code key="key" className="selectable">
              {call.idempotencyKey}
            </code>,
          ],
          ["Error", call.error ?? "The turn ended before it answered."],
        ]}
      />
      <Field label="Did it take effect?">
        {(control) => (
          <select {...control} name="done" required>
            <option value="">Choose…</option>
            <option value="yes">Yes, so it must not be made again</option>
            <option value="no">No, so it may be made again</option>
          </select>
        )}
      </Field>
      <Field label="Result" optional hint="If it took effect: what a script is given when its state runs again.">
        {(control) => <textarea {...control} className="input code" name="result" rows={2} spellCheck={false} />}
      </Field>
    </FormDialog>
  );
}
