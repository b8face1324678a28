// Continuing failed and rejected turns from the step that failed, one at a time or many at once.
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { CircleCheck, RotateCw, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Routes, SessionSummary } from "../../src/server/index.js";
import { api, isRefusal } from "../api/http.js";
import { ASYNC, useSubmission } from "../api/submission.js";
import { formatCount } from "../format.js";
import { wasRaised } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { Loaded, Notice } from "../ui/feedback.js";
import { FormDialog } from "../ui/form-dialog.js";
import { Value } from "../ui/values.js";
import { causeOf } from "./standing.js";

const MOST_AT_ONCE = 1_000;
const PAGE_SIZE = 200;
const TITLE = "Retry sessions";

type Filter = Routes["GET /v1/sessions"]["query"];

export function RetryButton({ sessionId: id }: { sessionId: string }): ReactNode {
  const retry = useSubmission(`retry ${id}`, (_: null, headers) =>
    api("POST /v1/sessions/:id/retry", { params: { id }, headers }),
  );
  return (
    <>
      <Button icon={RotateCw} busy={retry.isPending} onClick={() => retry.mutate(null)}>
        Retry
      </Button>
      {retry.error && <Dialog title="It was not retried" description={retry.error.message} onClose={retry.reset} />}
    </>
  );
}

/** For the sessions that match a list's filters, on all of its pages. */
export function RetryDialog({ filter, onClose }: { filter: Filter; onClose(): void }): ReactNode {
  const client = useQueryClient();
  const found = useQuery({
    queryKey: ["retryable", filter],
    queryFn: () => retryable(filter),
    staleTime: "static",
    gcTime: 0,
  });
  const [sent, setSent] = useState<string[]>([]);
  const retrying = useMutation({
    async mutationFn(ids: string[]) {
      const refusals: string[] = [];
      // After a lost connection, a second press takes up where the first stopped.
      for (const id of ids.filter((id) => !sent.includes(id))) {
        try {
          await api("POST /v1/sessions/:id/retry", { params: { id }, headers: ASYNC });
          setSent((before) => [...before, id]);
        } catch (error) {
          if (!isRefusal(error)) throw error;
          refusals.push(`${id}: ${(error as Error).message}`);
        }
      }
      return refusals;
    },
    onSettled: () => void client.invalidateQueries(),
  });

  if (retrying.data) {
    return (
      <Dialog key="done" title={TITLE} onClose={onClose}>
        <Notice icon={CircleCheck} tone="green" title={`Retrying ${formatCount(sent.length, "session")}`}>
          Any that fail again come back to this list.
        </Notice>
        {retrying.data.length > 0 && (
          <Notice icon={TriangleAlert} tone="amber" title="Not retried">
            <Value value={retrying.data} />
          </Notice>
        )}
      </Dialog>
    );
  }
  if (!found.data?.length) {
    return (
      <Dialog title={TITLE} onClose={onClose}>
        <Loaded query={found}>{() => <p>None of these sessions has failed or been rejected.</p>}</Loaded>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={TITLE}
      description="Each goes on from the step that failed, and repeats no call that took effect. Cancelled sessions are left out, and those that the workflow ended on purpose start unticked."
      action="Retry the ticked sessions"
      submission={retrying}
      onSubmit={(values) => retrying.mutate(values.getAll("session").map(String))}
      onClose={onClose}
    >
      <ul className="ticks stack tight">
        {found.data.map((session) => (
          <li key={session.sessionId}>
            <label className="trigger-line">
              <input type="checkbox" name="session" value={session.sessionId} defaultChecked={!wasRaised(session)} />
              <span className="entry-label truncate">{session.sessionId}</span>
              <span className="muted truncate">{causeOf(session)}</span>
            </label>
          </li>
        ))}
      </ul>
      {found.data.length === MOST_AT_ONCE && <p className="muted">These are the newest {formatCount(MOST_AT_ONCE)}.</p>}
    </FormDialog>
  );
}

function hasFailed({ status, exit }: SessionSummary): boolean {
  return status === "rejected" || (exit?.success === false && exit.code !== "turn-cancelled");
}

async function retryable(filter: Filter): Promise<SessionSummary[]> {
  const found: SessionSummary[] = [];
  let cursor: string | undefined;
  do {
    const query = { ...filter, status: filter.status || "failed,rejected", limit: PAGE_SIZE, cursor };
    const { sessions, next } = await api("GET /v1/sessions", { query });
    found.push(...sessions.filter(hasFailed));
    cursor = next;
  } while (cursor !== undefined && found.length < MOST_AT_ONCE);
  return found.slice(0, MOST_AT_ONCE);
}
