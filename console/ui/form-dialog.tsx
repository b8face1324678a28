import type { UseMutationResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./button.js";
import { Dialog } from "./dialog.js";
import { ErrorNotice } from "./feedback.js";

interface FormDialogProps {
  title: string;
  description: string;
  action: string;
  danger?: boolean;
  submission: Pick<UseMutationResult, "isPending" | "error">;
  onSubmit(values: FormData): void;
  onClose(): void;
  children?: ReactNode;
}

export function FormDialog({ action, danger, submission, onSubmit, children, ...dialog }: FormDialogProps): ReactNode {
  return (
    <Dialog {...dialog}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit(new FormData(event.currentTarget));
        }}
      >
        {children}
        <ErrorNotice title="That did not work" error={submission.error} />
        <Button className="push" type="submit" variant={danger ? "danger" : "primary"} busy={submission.isPending}>
          {action}
        </Button>
      </form>
    </Dialog>
  );
}
