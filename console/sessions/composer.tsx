import { Hourglass, SendHorizontal } from "lucide-react";
import type { KeyboardEvent, ReactNode } from "react";
import type { SessionView } from "../../src/server/index.js";
import { api } from "../api/http.js";
import { useSubmission } from "../api/submission.js";
import { sentenceCase } from "../format.js";
import { Badge } from "../ui/badge.js";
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

/** Inputs that are stored and wait for their turn, which the timeline does not show yet. */
export function Queued({ inputs = [] }: { inputs?: SessionView["queuedInputs"] }): ReactNode {
  if (inputs.length === 0) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a list that scrolls must be in the keyboard's reach
    <ul className="queued stack tight" aria-label="Queued" tabIndex={0}>
      {[...inputs.entries()].map(([position, { type, message, principal }]) => (
        <li key={position} className="row">
          <Badge label="Queued" tone="blue" icon={Hourglass} />
          <span className="truncate" title={message}>
            {message || sentenceCase(type)}
          </span>
          <span className="push muted small">{principal}</span>
        </li>
      ))}
    </ul>
  );
}

function sendOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
