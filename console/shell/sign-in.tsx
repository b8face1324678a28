import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { checkToken, statusOf } from "../api/http.js";
import { saveToken, token } from "../api/token.js";
import { Button } from "../ui/button.js";
import { Field } from "../ui/field.js";
import { Brand } from "./brand.js";

const REFUSED = "That token is not valid. It may have been mistyped or revoked.";

export function SignIn(): ReactNode {
  const [text, setText] = useState("");
  const attempt = useMutation({
    async mutationFn(given: string) {
      await checkToken(given);
      saveToken(given);
    },
  });
  const refused = attempt.isIdle ? token.get() !== null : statusOf(attempt.error) === 401;

  return (
    <main className="sign-in">
      <title>Sign in · archmax</title>
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(text.trim());
        }}
      >
        <Brand />
        <div className="stack tight">
          <h1>Sign in</h1>
          <p className="muted">Make decisions, and watch sessions run.</p>
        </div>
        <Field label="Access token" error={refused ? REFUSED : attempt.error?.message}>
          {(control) => (
            <input
              {...control}
              type="password"
              required
              autoComplete="current-password"
              value={text}
              onChange={(event) => setText(event.target.value)}
            />
          )}
        </Field>
        <Button type="submit" variant="primary" busy={attempt.isPending}>
          Sign in
        </Button>
        <p className="muted small">
          No token? Whoever runs this server can make one with <code className="chip">archmax token create</code>.
        </p>
      </form>
    </main>
  );
}
