import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import type { ReactNode } from "react";
import type { FiringBody, TriggerView, WorkflowView } from "../../src/server/index.js";
import { ApiError, api, isRefusal } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { amendRoute, navigate, sessionHref } from "../route.js";
import { Button } from "../ui/button.js";
import { ErrorNotice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { Form, textIn } from "../ui/form.js";
import { inputsOf, otherIssues } from "../ui/form-values.js";
import { SignatureField } from "../ui/signature-field.js";

export function StartPane({ workflow, triggerId }: { workflow: WorkflowView; triggerId?: string }): ReactNode {
  const { slug, triggers } = workflow;
  const trigger = triggers.find(({ id }) => id === triggerId) ?? triggers[0];
  if (!trigger) return null;
  return (
    <div className="stack padded">
      <Field label="Trigger" hint={trigger.description}>
        {(control) => (
          <select {...control} value={trigger.id} onChange={(event) => amendRoute({ trigger: event.target.value })}>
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

function StartForm({ slug, trigger: { id, requires, accepts } }: { slug: string; trigger: TriggerView }): ReactNode {
  const name = `start ${slug} ${id}`;
  const entries = [...requires, ...accepts];
  const firing = useSubmission(name, (body: FiringBody, headers) =>
    api("POST /v1/workflows/:slug/triggers/:id", { params: { slug, id }, body, headers }),
  );
  const start = useMutation({
    async mutationFn(form: HTMLFormElement) {
      const values = new FormData(form);
      const inputs = await inputsOf(entries, form);
      const { variables, files, issues } = inputs;
      try {
        if (issues.length > 0) throw new ApiError(422, "Some fields cannot be read.", issues);
        const [sessionId, message] = [textIn(values, "sessionId"), textIn(values, "message")];
        return await firing.mutateAsync({ sessionId, message, variables, files });
      } catch (error) {
        if (!(error instanceof ApiError && isRefusal(error))) throw error;
        const known = error.issues.length > 0 ? error.issues : [{ message: error.message }];
        const given = accepts.filter(({ name }) => Object.hasOwn({ ...variables, ...files }, name));
        throw new ApiError(error.status, error.message, [
          ...known,
          ...(await otherIssues([...requires, ...given], inputs, known)),
        ]);
      }
    },
  });

  const { error } = start;
  const issues = error instanceof ApiError ? error.issues : [];
  const fields = ["message", "sessionId", ...entries.map(({ name }) => name)];
  const allAtFields = issues.length > 0 && issues.every(({ name = "" }) => fields.includes(name));
  const errorAt = (field: string): string | undefined =>
    issues.flatMap(({ name, message }) => (name === field ? [message] : [])).join("\n") || undefined;

  return (
    <Form
      className="stack"
      noValidate
      draft={name}
      error={error}
      onSubmit={(_, form) => start.mutate(form, { onSuccess: ({ sessionId }) => navigate(sessionHref(sessionId)) })}
    >
      {entries.map((entry) => (
        <SignatureField key={entry.name} entry={entry} optional={accepts.includes(entry)} error={errorAt(entry.name)} />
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
    </Form>
  );
}
