import { expect, test } from "vitest";
import { serveDesk } from "../support/served-desk.js";

test("a fork is made once for each key, even when the repeats arrive together", async () => {
  const { ask, refund, server } = await serveDesk();
  await refund("original");
  const fork = (key: string, body: object = { at: 1 }) =>
    ask("root", "POST /v1/sessions/original/fork", body, { "idempotency-key": key });

  const answers = await Promise.all([fork("a"), fork("a"), fork("b")]);
  expect(answers.map(({ status }) => status)).toEqual([201, 201, 201]);
  const [first, repeat, other] = answers.map(({ body }) => body.sessionId);
  expect(repeat).toBe(first);
  expect(other).not.toBe(first);
  expect(await server.runtime.sessions.list()).toHaveLength(3);
  expect((await fork("c", { at: 1, sessionId: "original" })).status).toBe(409);
});
