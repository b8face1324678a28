import { SendHorizontal } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";
import { api } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { Button } from "../ui/button.js";
import { ErrorNotice } from "../ui/feedback.js";
import { Form } from "../ui/form.js";

export function Composer({ sessionId: id }: { sessionId: string }): ReactNode {
  const name = `message ${id}`;
  const sending = useSubmission(name, (message: string, headers) =>
    api("POST /v1/sessions/:id/messages", { params: { id }, body: { message }, headers }),
  );

  function send(values: FormData): void {
    const message = String(values.get("message"));
    if (message.trim() && !sending.isPending) sending.mutate(message);
  }

  return (
    <>
      <ErrorNotice title="The message was not confirmed" error={sending.error} />
      <Form className="composer row" draft={name} onSubmit={send}>
        <textarea
          className="input"
          name="message"
          rows={1}
          aria-label="Message"
          placeholder="Send a message…"
          readOnly={sending.isPending}
          onKeyDown={sendOnEnter}
        />
        <Button type="submit" icon={SendHorizontal} aria-label="Send" busy={sending.isPending} />
      </Form>
    </>
  );
}

function sendOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
