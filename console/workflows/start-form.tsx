import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import type { FileBody, FiringBody, Issue, TriggerView, WorkflowView } from "../../src/server/index.js";
import { ApiError, api } from "../api/http.js";
import { ASYNC, useSubmission } from "../api/submission.js";
import { base64Of } from "../files/bytes.js";
import { navigate, sessionHref } from "../route.js";
import { Button } from "../ui/button.js";
import { ErrorNotice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { variableOf } from "./form-values.js";
import { inputName, SignatureField } from "./signature-field.js";

interface StartPaneProps {
  workflow: WorkflowView;
  triggerId?: string;
  onTrigger(id: string): void;
}

export function StartPane({ workflow: { slug, triggers }, triggerId, onTrigger }: StartPaneProps): ReactNode {
  const trigger = triggers.find(({ id }) => id === triggerId) ?? triggers[0];
  if (!trigger) return null;
  const schedule = trigger.schedule && `Also fires on the schedule ${trigger.schedule} ${trigger.timezone ?? ""}`;
  return (
    <div className="stack padded">
      <Field label="Trigger" hint={[trigger.description, schedule].filter(Boolean).join(" ")}>
        {(control) => (
          <select {...control} value={trigger.id} onChange={(event) => onTrigger(event.target.value)}>
            {triggers.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        )}
      </Field>
      <StartForm key={trigger.id} slug={slug} trigger={trigger} />
    </div>
  );
}

function StartForm({ slug, trigger }: { slug: string; trigger: TriggerView }): ReactNode {
  const firing = useSubmission((body: FiringBody, headers) =>
    api("POST /v1/workflows/:slug/triggers/:id", {
      params: { slug, id: trigger.id },
      body,
      headers: { ...headers, ...ASYNC },
    }),
  );
  const start = useMutation({
    mutationFn: async (values: FormData) => firing.mutateAsync(await firingOf(trigger, values)),
    onSuccess: ({ sessionId }) => navigate(sessionHref(sessionId)),
  });

  const { error } = start;
  const issues = error instanceof ApiError ? error.issues : [];
  const fields = ["message", "sessionId", ...trigger.requires.map(({ name }) => name)];
  const allAtFields = issues.length > 0 && issues.every(({ name = "" }) => fields.includes(name));
  const errorAt = (field: string): string | undefined =>
    issues.flatMap(({ name, message }) => (name === field ? [message] : [])).join("\n") || undefined;

  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (error) form.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [error]);

  return (
    <form
      ref={form}
      className="stack"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        start.mutate(new FormData(event.currentTarget));
      }}
    >
      {trigger.requires.map((entry) => (
        <SignatureField key={entry.name} entry={entry} error={errorAt(entry.name)} />
      ))}
      <Field label="Message" optional error={errorAt("message")}>
        {(control) => <textarea {...control} name="message" rows={3} />}
      </Field>
      <Field
        label="Session id"
        optional
        hint="Name the session, or continue one that exists."
        error={errorAt("sessionId")}
      >
        {(control) => <input {...control} name="sessionId" autoComplete="off" />}
      </Field>
      <ErrorNotice title="The session was not started" error={allAtFields ? null : error} />
      <Button type="submit" variant="primary" icon={Play} busy={start.isPending}>
        Start a session
      </Button>
    </form>
  );
}

/** Rejects, as the server would, with an issue for each field that cannot be read. */
async function firingOf({ requires }: TriggerView, values: FormData): Promise<FiringBody> {
  const variables: Record<string, unknown> = {};
  const files: Record<string, FileBody> = {};
  const issues: Issue[] = [];
  for (const entry of requires) {
    const value = values.get(inputName(entry)) ?? "";
    try {
      if (typeof value === "string") variables[entry.name] = variableOf(entry, value);
      else if (value.name) files[entry.name] = { name: value.name, base64: await base64Of(value) };
    } catch (error) {
      issues.push({ name: entry.name, message: `This cannot be read: ${(error as Error).message}` });
    }
  }
  if (issues.length > 0) throw new ApiError(422, "Some fields cannot be read.", issues);
  const text = (name: string): string | undefined => String(values.get(name)).trim() || undefined;
  return { sessionId: text("sessionId"), message: text("message"), variables, files };
}
