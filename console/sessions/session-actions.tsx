import { useMutation } from "@tanstack/react-query";
import { strToU8, zipSync } from "fflate";
import { CircleStop, Download, GitFork, TriangleAlert, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { DeliveryBody, SessionView } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { bytesOf, saveFile } from "../files/bytes.js";
import { formatCount } from "../format.js";
import { navigate, sessionHref } from "../route.js";
import type { Row } from "../timeline/rows.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { Notice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { textIn } from "../ui/form.js";
import { FormDialog } from "../ui/form-dialog.js";
import { readJsonText } from "../ui/typed-values.js";
import { RetryButton } from "./retry.js";

interface DialogProps {
  session: SessionView;
  onClose(): void;
}

interface SessionActionsProps {
  session: SessionView;
  rows: readonly Row[];
  onFork(step: number): void;
}

export function SessionActions({ session, rows, onFork }: SessionActionsProps): ReactNode {
  const { may, sessionId, steps } = session;
  const [open, setOpen] = useState<"deliver" | "cancel" | "case">();
  const close = (): void => setOpen(undefined);
  const download = useMutation({ mutationFn: () => downloadCase(sessionId) });
  return (
    <>
      {may.retry && <RetryButton sessionId={sessionId} />}
      {may.deliver && (
        <Button icon={Zap} onClick={() => setOpen("deliver")}>
          Deliver an event
        </Button>
      )}
      {may.fork && (
        <Button icon={GitFork} onClick={() => onFork(steps)}>
          Fork
        </Button>
      )}
      {may.downloadCase && (
        <Button
          icon={Download}
          busy={download.isPending}
          onClick={() => (unreplayable(rows) ? setOpen("case") : download.mutate())}
        >
          Download as a case
        </Button>
      )}
      {may.cancel && (
        <Button variant="danger" icon={CircleStop} onClick={() => setOpen("cancel")}>
          Cancel
        </Button>
      )}
      {open === "deliver" && <DeliverDialog session={session} onClose={close} />}
      {open === "cancel" && <CancelDialog session={session} onClose={close} />}
      {open === "case" && <CaseWarning session={session} cause={unreplayable(rows) ?? ""} onClose={close} />}
      {download.error && (
        <Dialog title="No case could be made" description={download.error.message} onClose={download.reset} />
      )}
    </>
  );
}

/** A case that has fixtures comes as a zip, to be unpacked in the workflow's `tests/` folder. */
async function downloadCase(id: string): Promise<void> {
  const { path, yaml, fixtures } = await api("GET /v1/sessions/:id/case", { params: { id } });
  if (fixtures.length === 0) return saveFile(path, yaml);
  const files = Object.fromEntries(fixtures.map((fixture) => [fixture.path, bytesOf(fixture.base64)]));
  saveFile(path.replace(/\.yaml$/, ".zip"), new Uint8Array(zipSync({ ...files, [path]: strToU8(yaml) })));
}

/** A case replays the model's answers and the tools' results, and has no way to stop a turn from outside. */
function CaseWarning({ session, cause, onClose }: DialogProps & { cause: string }): ReactNode {
  const download = useMutation({ mutationFn: () => downloadCase(session.sessionId), onSuccess: onClose });
  return (
    <FormDialog
      title="This case will fail as it stands"
      description={`A turn of this session ${cause}, which a case cannot replay. To make it pass, remove that turn’s steps and the assertions after them.`}
      action="Download it anyway"
      submission={download}
      onSubmit={() => download.mutate()}
      onClose={onClose}
    />
  );
}

function unreplayable(rows: readonly Row[]): string | undefined {
  const codes = rows.map((row) => row.kind === "line" && row.event.type === "turn-end" && row.event.code);
  if (codes.includes("turn-cancelled")) return "was cancelled";
  return codes.includes("turn-error") ? "crashed" : undefined;
}

function DeliverDialog({ session: { sessionId: id, pending }, onClose }: DialogProps): ReactNode {
  const [seq] = useState(pending?.seq);
  const [badJson, setBadJson] = useState<string>();
  const name = `delivery ${id}`;
  const delivery = useSubmission(name, (body: DeliveryBody, headers) =>
    api("POST /v1/sessions/:id/deliveries", { params: { id }, body, headers }),
  );

  function deliver(values: FormData): void {
    const reading = readJsonText(textIn(values, "variables") ?? "{}");
    setBadJson("problem" in reading ? reading.problem : undefined);
    if ("problem" in reading) return;
    const [trigger = "", message] = [textIn(values, "trigger"), textIn(values, "message")];
    const variables = reading.value as Record<string, unknown>;
    delivery.mutate({ trigger, message, variables, seq }, { onSuccess: onClose });
  }

  return (
    <FormDialog
      title="Deliver an event"
      description="The session stops waiting, and carries on with what you send."
      action="Deliver"
      draft={name}
      submission={delivery}
      onSubmit={deliver}
      onClose={onClose}
    >
      <Field label="Event" hint="Any name, such as payment_received.">
        {(control) => <input {...control} name="trigger" required autoComplete="off" />}
      </Field>
      <Field label="Message" optional>
        {(control) => <textarea {...control} name="message" rows={2} />}
      </Field>
      <Field label="Variables" optional hint="A JSON object." error={badJson}>
        {(control) => <textarea {...control} className="input code" name="variables" rows={3} spellCheck={false} />}
      </Field>
    </FormDialog>
  );
}

function CancelDialog({ session: { sessionId: id }, onClose }: DialogProps): ReactNode {
  const cancelling = useSubmission(`cancel ${id}`, (_: null) =>
    api("POST /v1/sessions/:id/cancel", { params: { id } }),
  );
  return (
    <FormDialog
      title="Cancel this session?"
      description="It ends as failed, and so do its children. What its tools have already done is not undone."
      action="Cancel the session"
      danger
      submission={cancelling}
      onSubmit={() => cancelling.mutate(null, { onSuccess: onClose })}
      onClose={onClose}
    />
  );
}

export function ForkDialog({ session, step, onClose }: DialogProps & { step: number }): ReactNode {
  const { sessionId: id, steps } = session;
  const forking = useSubmission(`fork ${id}`, (at: number, headers) =>
    api("POST /v1/sessions/:id/fork", { params: { id }, body: { at }, headers }),
  );
  const fork = (values: FormData): void =>
    forking.mutate(Number(values.get("at")), { onSuccess: ({ sessionId }) => navigate(sessionHref(sessionId)) });
  return (
    <FormDialog
      title="Fork this session"
      description="A new session starts as a copy of this one, up to a step."
      action="Fork"
      submission={forking}
      onSubmit={fork}
      onClose={onClose}
    >
      <Field
        label="Last step to keep"
        hint={`The session has ${formatCount(steps, "step")}, numbered in the timeline's margin.`}
      >
        {(control) => <input {...control} name="at" type="number" required min={1} max={steps} defaultValue={step} />}
      </Field>
      <Notice icon={TriangleAlert} tone="amber" title="The fork will call real tools">
        What this session did after that step, such as a payment, can happen again. From a step in mid-turn, the fork
        carries on at once.
      </Notice>
    </FormDialog>
  );
}
