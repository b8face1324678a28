import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Issue, PendingDecision, SignatureEntry } from "../../src/server/index.js";
import { ApiError } from "../api/http.js";
import { Field } from "../ui/field.js";
import { forgetDraft, textIn } from "../ui/form.js";
import { FormDialog } from "../ui/form-dialog.js";
import { controlName, inputsOf } from "../ui/form-values.js";
import { SignatureField } from "../ui/signature-field.js";

type Call = NonNullable<PendingDecision["call"]>;

interface EditArgumentsProps {
  call: Call;
  draft: string;
  comment?: string;
  onApprove(args: Call["args"], comment: string | undefined): Promise<unknown>;
  onClose(): void;
}

/** A field for each argument, of the type that its value has. One that is left alone is sent exactly as it was. */
export function EditArguments({ call, draft, comment, onApprove, onClose }: EditArgumentsProps): ReactNode {
  const fields = Object.entries(call.args).map(([name, value]) => ({
    entry: entryOf(name, value),
    text: textOf(value),
  }));
  const approval = useMutation({
    async mutationFn(form: HTMLFormElement) {
      const values = new FormData(form);
      const changed = fields.flatMap(({ entry, text }) =>
        values.get(controlName(entry)) === text.replace(/\r\n?/g, "\n") ? [] : entry,
      );
      const { variables, issues } = await inputsOf(changed, form);
      if (issues.length > 0) throw new ApiError(422, "Some fields cannot be read.", issues);
      const kept = Object.entries(call.args).filter(([name]) => !changed.some((entry) => entry.name === name));
      await onApprove({ ...Object.fromEntries(kept), ...variables }, textIn(values, "comment"));
    },
    onSuccess() {
      forgetDraft(draft);
      onClose();
    },
  });
  const issues: Issue[] = approval.error instanceof ApiError ? approval.error.issues : [];

  return (
    <FormDialog
      title={`Change the arguments of ${call.tool}`}
      description="The changed call is held to every rule again before it runs. A field that you clear is left out."
      action="Approve with these arguments"
      draft={draft}
      submission={approval}
      onSubmit={(_, form) => approval.mutate(form)}
      onClose={onClose}
    >
      {fields.map(({ entry, text }) => (
        <SignatureField
          key={entry.name}
          entry={entry}
          initial={text}
          error={issues.find(({ name }) => name === entry.name)?.message}
        />
      ))}
      <Field label="Comment" optional>
        {(control) => <textarea {...control} name="comment" rows={2} defaultValue={comment} />}
      </Field>
    </FormDialog>
  );
}

function entryOf(name: string, value: unknown): SignatureEntry {
  if (typeof value === "string")
    return { name, type: "string", content: /[\r\n]|.{80}/.test(value) ? "text" : undefined };
  if (typeof value === "number") return { name, type: "number" };
  if (typeof value === "boolean") return { name, type: "boolean" };
  return { name, type: Array.isArray(value) ? "array" : "object" };
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
