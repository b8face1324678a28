import { type UseMutationResult, useMutation, useQueryClient } from "@tanstack/react-query";
import { forgetDraft } from "../ui/form.js";
import { isRefusal } from "./http.js";

export const ASYNC = { prefer: "respond-async" };

/**
 * Sends something that changes a session, and is answered once that is stored: a request that waited for the turn would
 * hold one of the browser's six connections. Until an answer comes, the same input under the same `name` carries the same
 * idempotency key, even after a reload, so that it cannot take effect twice. Success forgets the draft of that name.
 */
export function useSubmission<Input, Answer>(
  name: string,
  send: (input: Input, headers: Record<string, string>) => Promise<Answer>,
): UseMutationResult<Answer, Error, Input> {
  const client = useQueryClient();
  const unanswered = `archmax.unanswered ${name}`;
  return useMutation({
    mutationFn(input: Input) {
      const attempt = sessionStorage.getItem(unanswered) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
      sessionStorage.setItem(unanswered, attempt);
      return send(input, { "idempotency-key": `${attempt}-${checksumOf(input)}`, ...ASYNC });
    },
    onSuccess: () => forgetDraft(name),
    onSettled(_, error) {
      if (!error || isRefusal(error)) sessionStorage.removeItem(unanswered);
      void client.invalidateQueries();
    },
  });
}

/** FNV-1a. `crypto.subtle` is missing on a page that is served over plain HTTP. */
function checksumOf(input: unknown): number {
  const text = JSON.stringify(input ?? null);
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  return sum >>> 0;
}
