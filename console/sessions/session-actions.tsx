import { useMutation } from "@tanstack/react-query";
import { strToU8, zipSync } from "fflate";
import { CircleStop, Download, GitFork, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { DeliveryBody, SessionView } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { ASYNC, useSubmission } from "../api/submission.js";
import { bytesOf, saveFile } from "../files/bytes.js";
import { formatCount } from "../format.js";
import { navigate, sessionHref } from "../route.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { Field } from "../ui/field.js";
import { FormDialog } from "../ui/form-dialog.js";

interface DialogProps {
  session: SessionView;
  onClose(): void;
}

export function SessionActions({ session, onFork }: { session: SessionView; onFork(step: number): void }): ReactNode {
  const { may, sessionId, steps } = session;
  const [open, setOpen] = useState<"deliver" | "cancel">();
  const close = (): void => setOpen(undefined);
  const download = useMutation({ mutationFn: () => downloadCase(sessionId) });
  return (
    <>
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
        <Button icon={Download} busy={download.isPending} onClick={() => download.mutate()}>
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

function DeliverDialog({ session: { sessionId: id, pending }, onClose }: DialogProps): ReactNode {
  const [seq] = useState(pending?.seq);
  const [badJson, setBadJson] = useState<string>();
  const delivery = useSubmission(
    (body: DeliveryBody, headers) =>
      api("POST /v1/sessions/:id/deliveries", { params: { id }, body, headers: { ...headers, ...ASYNC } }),
    onClose,
  );

  function deliver(values: FormData): void {
    const text = (name: string): string => String(values.get(name)).trim();
    try {
      const variables = JSON.parse(text("variables") || "{}");
      setBadJson(undefined);
      delivery.mutate({ trigger: text("trigger"), message: text("message") || undefined, variables, seq });
    } catch (error) {
      setBadJson(`This is not JSON: ${(error as Error).message}`);
    }
  }

  return (
    <FormDialog
      title="Deliver an event"
      description="The session stops waiting, and carries on with what you send."
      action="Deliver"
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
  const cancelling = useSubmission((_: null) => api("POST /v1/sessions/:id/cancel", { params: { id } }), onClose);
  return (
    <FormDialog
      title="Cancel this session?"
      description="It ends as failed, and so do its children. What its tools have already done is not undone."
      action="Cancel the session"
      danger
      submission={cancelling}
      onSubmit={() => cancelling.mutate(null)}
      onClose={onClose}
    />
  );
}

export function ForkDialog({
  session: { sessionId: id, steps },
  step,
  onClose,
}: DialogProps & { step: number }): ReactNode {
  const forking = useSubmission(
    (at: number) => api("POST /v1/sessions/:id/fork", { params: { id }, body: { at } }),
    ({ sessionId }) => navigate(sessionHref(sessionId)),
  );
  return (
    <FormDialog
      title="Fork this session"
      description="A new session starts as a copy of this one, up to a step. If that step is in mid-turn, the copy carries on at once and calls real tools."
      action="Fork"
      submission={forking}
      onSubmit={(values) => forking.mutate(Number(values.get("at")))}
      onClose={onClose}
    >
      <Field
        label="Last step to keep"
        hint={`The session has ${formatCount(steps, "step")}, numbered in the timeline's margin.`}
      >
        {(control) => <input {...control} name="at" type="number" required min={1} max={steps} defaultValue={step} />}
      </Field>
    </FormDialog>
  );
}
