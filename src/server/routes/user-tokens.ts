import { z } from "zod";
import { checkSeeds } from "../../policy/variables.js";
import { UnknownSessionTriggerError } from "../../session/errors.js";
import { DAY_MS, parseDuration } from "../../spec/duration.js";
import { signatureValueIssues } from "../../spec/signature.js";
import { HttpError } from "../http-error.js";
import { route } from "../route.js";
import { createUserToken } from "../user-tokens.js";

const LONGEST_TTL_DAYS = 30;
const TTL_HELP = `give a duration such as 30m, or a number of seconds, of at most ${LONGEST_TTL_DAYS} days`;

const body = z.strictObject({
  workflow: z.string(),
  trigger: z.string().default("manual"),
  name: z.string().regex(/^(?!\s)\P{C}{1,200}(?<!\s)$/u, "use 1 to 200 visible characters, such as the customer's id"),
  variables: z.record(z.string(), z.unknown()).default({}),
  ttl: z
    .union([z.string(), z.number()], TTL_HELP)
    .default("1h")
    .transform((ttl) => (typeof ttl === "number" ? 1_000 * ttl : (parseDuration(ttl) ?? 0)))
    .refine((ms) => ms > 0 && ms <= LONGEST_TTL_DAYS * DAY_MS, TTL_HELP),
});

export const userTokenRoutes = [
  route(
    "POST /v1/user-tokens",
    {
      id: "createUserToken",
      summary: "Make a token that is safe to hand to one end user's browser",
      needs: "send",
      shows: "userToken",
      body,
      answers: { 200: z.object({ token: z.string(), expiresAt: z.string() }) },
    },
    async ({ identity, body: { ttl, ...user } }, { runtime, catalog }) => {
      const { slug, triggers } = catalog.workflow(user.workflow).machine;
      const trigger = triggers.get(user.trigger);
      if (!trigger) throw new UnknownSessionTriggerError(slug, user.trigger, triggers.keys());

      // Said now, to the caller: the user is never told what is wrong with a variable.
      const problem = checkSeeds(user.variables);
      if (problem !== undefined) throw new HttpError("invalid-input", problem);
      const given = trigger.accepts.filter(({ name }) => Object.hasOwn(user.variables, name));
      const fixed = [...trigger.requires, ...given].filter(({ type }) => type !== "file");
      const now = Number(runtime.options.clock?.() ?? Date.now());
      const issues = signatureValueIssues(fixed, user.variables, { now }).map(({ name, message }) => ({
        name,
        message,
      }));
      if (issues.length > 0) {
        const listed = issues.map(({ message }) => message).join("; ");
        throw new HttpError("invalid-input", `The token's variables do not fit '${trigger.id}': ${listed}.`, issues);
      }
      return createUserToken(runtime, { ...user, role: "user", issuer: identity.name }, ttl);
    },
  ),
];
