import { type UseMutationResult, useMutation, useQueryClient } from "@tanstack/react-query";
import { useRef } from "react";
import { isRefusal } from "./http.js";

/** Answers once the input is stored, so that the turn can be watched as it runs. */
export const ASYNC = { prefer: "respond-async" };

/**
 * Sends something that changes a session. When the answer is lost, sending the same input again carries the same
 * idempotency key, so that it cannot take effect twice.
 */
export function useSubmission<Input, Answer>(
  send: (input: Input, headers: Record<string, string>) => Promise<Answer>,
  onSuccess?: (answer: Answer) => void,
): UseMutationResult<Answer, Error, Input> {
  const client = useQueryClient();
  const unanswered = useRef<{ input: string; key: string }>(undefined);
  return useMutation({
    mutationFn(given: Input) {
      const input = JSON.stringify(given ?? null);
      if (unanswered.current?.input !== input) {
        unanswered.current = { input, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
      }
      return send(given, { "idempotency-key": unanswered.current.key });
    },
    onSuccess,
    onSettled(_, error) {
      if (!error || isRefusal(error)) unanswered.current = undefined;
      void client.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== "file" });
    },
  });
}
