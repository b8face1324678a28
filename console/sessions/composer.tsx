import { SendHorizontal } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import { api } from "../api/http.js";
import { ASYNC, useSubmission } from "../api/submission.js";
import { Button } from "../ui/button.js";
import { ErrorNotice } from "../ui/feedback.js";

export function Composer({ sessionId: id }: { sessionId: string }): ReactNode {
  const [text, setText] = useState("");
  const sending = useSubmission(
    (message: string, headers) =>
      api("POST /v1/sessions/:id/messages", { params: { id }, body: { message }, headers: { ...headers, ...ASYNC } }),
    () => setText(""),
  );

  function send(): void {
    if (text.trim() && !sending.isPending) sending.mutate(text);
  }

  function sendOnEnter(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send();
  }

  return (
    <>
      <ErrorNotice title="The message was not confirmed" error={sending.error} />
      <div className="composer row">
        <textarea
          className="input"
          rows={1}
          aria-label="Message"
          placeholder="Send a message…"
          readOnly={sending.isPending}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={sendOnEnter}
        />
        <Button icon={SendHorizontal} aria-label="Send" busy={sending.isPending} onClick={send} />
      </div>
    </>
  );
}
