import { useMutation, useQueryClient } from "@tanstack/react-query";
import { CircleCheck, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Routes } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { formatCount } from "../format.js";
import { Dialog } from "../ui/dialog.js";
import { Notice } from "../ui/feedback.js";
import { Field } from "../ui/field.js";
import { textIn } from "../ui/form.js";
import { FormDialog } from "../ui/form-dialog.js";
import { Value } from "../ui/values.js";

type Erasure = Routes["POST /v1/erase"];

const TITLE = "Erase a customer";

/** It lists what would go, and erases only once that has been seen. The value is kept in no draft and no address. */
export function EraseDialog({ onClose }: { onClose(): void }): ReactNode {
  const client = useQueryClient();
  const finding = useMutation({ mutationFn: (body: Erasure["body"]) => api("POST /v1/erase", { body }) });
  const erasing = useMutation({
    mutationFn: (body: Erasure["body"]) => api("POST /v1/erase", { body: { ...body, confirm: true } }),
    onSettled: () => void client.invalidateQueries(),
  });

  if (erasing.data) {
    return (
      <Dialog key="erased" title={TITLE} onClose={onClose}>
        <Notice
          icon={CircleCheck}
          tone="green"
          title={`Erased ${formatCount(erasing.data.sessions.length, "session")}`}
        >
          {erasing.data.remains}
        </Notice>
        <Kept kept={erasing.data.kept} />
      </Dialog>
    );
  }

  if (finding.data?.sessions.length) {
    const { variables: wanted, data: found } = finding;
    return (
      <FormDialog
        key="found"
        title={TITLE}
        description={`These go with their children, forks and files, because their ${wanted.variable} is ${wanted.value}. This cannot be undone.`}
        action={`Erase ${formatCount(found.sessions.length, "session")}`}
        danger
        submission={erasing}
        onSubmit={() => erasing.mutate(wanted)}
        onClose={onClose}
      >
        <Value value={found.sessions} />
        <Kept kept={found.kept} />
      </FormDialog>
    );
  }

  return (
    <FormDialog
      title={TITLE}
      description="Find every session in which a variable has this value. Nothing is erased yet."
      action="Find their sessions"
      submission={finding}
      onSubmit={(values) =>
        finding.mutate({ variable: textIn(values, "variable") ?? "", value: textIn(values, "value") ?? "" })
      }
      onClose={onClose}
    >
      <Field label="Variable" hint="Its name in the workflow, such as customer.">
        {(control) => <input {...control} name="variable" required autoComplete="off" autoCapitalize="none" />}
      </Field>
      <Field label="Value" error={finding.data && "No session that can be erased holds this value."}>
        {(control) => <input {...control} name="value" required autoComplete="off" autoCapitalize="none" />}
      </Field>
      <Kept kept={finding.data?.kept ?? []} />
    </FormDialog>
  );
}

function Kept({ kept }: Pick<Erasure["response"], "kept">): ReactNode {
  if (kept.length === 0) return null;
  return (
    <Notice icon={TriangleAlert} tone="amber" title={`Kept: ${formatCount(kept.length, "session")}`}>
      <Value value={kept.map(({ sessionId, reason }) => `${sessionId}: ${reason}`)} />
    </Notice>
  );
}
