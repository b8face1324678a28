// A customer's chat page. It is the AI SDK's own `useChat`, talking straight to the archmax server.
import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";

const RETRY_MS = 1_000;

const signIn = async () => (await fetch("/chat-token", { method: "POST" })).json();
let access = await signIn();

async function headers() {
  if (Date.parse(access.expiresAt) < Date.now() + 60_000) access = await signIn();
  return { authorization: `Bearer ${access.token}` };
}

const transport = new DefaultChatTransport({
  api: access.api,
  headers,
  // The server has the history, so earlier photos need not be sent again.
  prepareSendMessagesRequest: ({ id, messages }) => ({ body: { id, message: messages.at(-1) } }),
});

const isQuestion = (part) => part.state === "approval-requested";

/**
 * While no answer is streaming, loads the stored history and listens for the next answer. That covers a reload, a
 * broken connection, and an answer that comes hours later because someone had to approve something.
 */
function useStoredChat({ id, status, setMessages, resumeStream }) {
  const [standing, setStanding] = useState("loading");
  const isBusy = status === "submitted" || status === "streaming";
  useEffect(() => {
    let isCurrent = !isBusy;
    async function catchUp() {
      const response = await fetch(`${access.api}/${id}`, { headers: await headers() });
      if (!response.ok) throw new Error(await response.text());
      const { messages, status = "new" } = await response.json();
      if (!isCurrent) return;
      setMessages(messages);
      const isAsking = messages.at(-1)?.parts.some(isQuestion);
      setStanding(isAsking ? "asking" : status);
      if (!isAsking && (status === "running" || status.startsWith("awaiting"))) await resumeStream();
      else isCurrent = false;
    }
    (async () => {
      while (isCurrent) {
        await catchUp().catch(() => setStanding("offline"));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    })();
    return () => {
      isCurrent = false;
    };
  }, [id, isBusy, setMessages, resumeStream]);
  return isBusy ? "answering" : standing;
}

const NOTICES = {
  answering: "Writing…",
  running: "Writing…",
  awaiting_decision: "A colleague is looking at this. The answer will appear here.",
  failed: "That could not be completed. Please try again.",
  offline: "Reconnecting…",
};

function Chat({ id }) {
  const [refusal, setRefusal] = useState();
  const draft = useRef("");
  const form = useRef(null);
  const chat = useChat({
    id,
    transport,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onError({ message }) {
      // A refusal is the server's JSON. Any other error is mended by loading the history again.
      if (!message.startsWith("{")) return;
      setRefusal(JSON.parse(message).error.message);
      form.current.text.value ||= draft.current;
    },
  });
  const standing = useStoredChat(chat);

  async function send(event) {
    event.preventDefault();
    const { text, photo } = form.current;
    if (!text.value.trim() && photo.files.length === 0) return;
    setRefusal(undefined);
    draft.current = text.value;
    // It may be listening for a colleague's answer.
    await chat.stop();
    chat.sendMessage({ text: text.value, files: photo.files });
    form.current.reset();
  }

  return (
    <main>
      <header>
        <h1>How can we help?</h1>
        <button type="button" onClick={startAfresh}>
          New chat
        </button>
      </header>
      <div className="log" role="log" ref={(log) => log?.scrollTo(0, log.scrollHeight)}>
        {chat.messages.map(({ id, role, parts }) => (
          <div key={id} className={role}>
            {parts.map((part, index) => (
              <Part key={index} part={part} onAnswer={chat.addToolApprovalResponse} />
            ))}
          </div>
        ))}
      </div>
      <p role="status">{refusal ?? NOTICES[standing]}</p>
      <form ref={form} onSubmit={send}>
        <input
          type="text"
          name="text"
          aria-label="Message"
          placeholder="ORD-1001 arrived cracked. Can I have a refund?"
          autoComplete="off"
        />
        <button type="submit" className="primary" disabled={["loading", "answering", "offline"].includes(standing)}>
          Send
        </button>
        <input type="file" name="photo" aria-label="Photo" accept="image/*" />
      </form>
    </main>
  );
}

function Part({ part, onAnswer }) {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "file") return <img src={part.url} alt={part.filename} />;
  if (!isToolUIPart(part)) return null;
  const answer = (approved) => () => onAnswer({ id: part.approval.id, approved });
  return (
    <>
      {/* A confirmation has said it in words already. */}
      {part.type === "tool-decision" && <strong>{part.title}</strong>}
      {isQuestion(part) ? (
        <div className="row">
          <button type="button" className="primary" onClick={answer(true)}>
            Confirm
          </button>
          <button type="button" onClick={answer(false)}>
            Cancel
          </button>
        </div>
      ) : (
        <small>{part.approval?.approved ? "You confirmed this." : "Not confirmed."}</small>
      )}
    </>
  );
}

function startAfresh() {
  localStorage.removeItem("chat");
  location.reload();
}

if (!localStorage.getItem("chat")) localStorage.setItem("chat", crypto.randomUUID());
createRoot(document.getElementById("root")).render(<Chat id={localStorage.getItem("chat")} />);
