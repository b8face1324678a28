import type { UseMutationResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./button.js";
import { Dialog } from "./dialog.js";
import { ErrorNotice } from "./feedback.js";
import { Form, useArmed } from "./form.js";

interface FormDialogProps {
  title: string;
  description: string;
  action: string;
  danger?: boolean;
  draft?: string;
  submission: Pick<UseMutationResult, "isPending" | "error">;
  onSubmit(values: FormData, form: HTMLFormElement): void;
  onClose(): void;
  children?: ReactNode;
}

export function FormDialog(props: FormDialogProps): ReactNode {
  const { action, danger, draft, submission, onSubmit, children, ...dialog } = props;
  const armed = useArmed(action);
  return (
    <Dialog {...dialog}>
      <Form className="stack" draft={draft} error={submission.error} onSubmit={onSubmit}>
        {children}
        <ErrorNotice title="That did not work" error={submission.error} />
        <Button
          className="push"
          type="submit"
          variant={danger ? "danger" : "primary"}
          busy={submission.isPending}
          unready={!armed}
        >
          {action}
        </Button>
      </Form>
    </Dialog>
  );
}
