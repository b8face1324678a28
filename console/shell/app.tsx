import { QueryClientProvider, useQuery, useQueryClient } from "@tanstack/react-query";
import { LoaderCircle } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { api, checkToken, reachable, statusOf } from "../api/http.js";
import { createQueryClient, useIdentity } from "../api/queries.js";
import { linkedToken, saveToken, token } from "../api/token.js";
import { useStore } from "../store.js";
import { Dialog } from "../ui/dialog.js";
import { Loaded, Skeleton } from "../ui/feedback.js";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";

export function App(): ReactNode {
  const [given, linked] = [useStore(token), useStore(linkedToken)];
  const [linkRefused, setLinkRefused] = useState(false);
  useEffect(() => {
    if (linked === undefined) return;
    // Whoever is signed in stays so unless the link is good.
    checkToken(linked)
      .then(() => saveToken(linked))
      .then(
        () => setLinkRefused(false),
        () => setLinkRefused(true),
      )
      .finally(() => linkedToken.set(undefined));
  }, [linked]);

  if (linked !== undefined) return <Skeleton />;
  return (
    <>
      {/* A new token starts afresh, so that nothing loaded for one person is shown to the next. */}
      <Visit key={given} />
      {linkRefused && (
        <Dialog
          title="That link did not sign you in"
          description="Its token is not valid, or the server could not be reached. Nothing has changed."
          onClose={() => setLinkRefused(false)}
        />
      )}
    </>
  );
}

function Visit(): ReactNode {
  const [client] = useState(createQueryClient);
  return (
    <QueryClientProvider client={client}>
      <Gate />
    </QueryClientProvider>
  );
}

function Gate(): ReactNode {
  const identity = useIdentity();
  // A query that has no data forgets its error while it is asked again, which would empty the form.
  const [signedOut, setSignedOut] = useState(false);
  if (statusOf(identity.error) === 401 && !signedOut) setSignedOut(true);
  if (identity.isSuccess && signedOut) setSignedOut(false);

  if (signedOut) return <SignIn />;
  return (
    <>
      <Reconnecting />
      <Loaded query={identity}>{(me) => <Shell me={me} />}</Loaded>
    </>
  );
}

/** Says that the server is away, keeps asking for it, and loads everything again when it is back. */
function Reconnecting(): ReactNode {
  const client = useQueryClient();
  const away = !useStore(reachable);
  useQuery({
    queryKey: ["health"],
    queryFn: () => api("GET /healthz"),
    enabled: away,
    retry: false,
    refetchInterval: 1_000,
  });
  useEffect(() => (away ? () => void client.invalidateQueries() : undefined), [away, client]);
  return (
    <div role="status">
      {away && (
        <p className="offline row" data-tone="amber">
          <LoaderCircle className="spin" />
          Reconnecting to the server…
        </p>
      )}
    </div>
  );
}
