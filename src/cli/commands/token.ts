import type { NamedRole } from "../../sdk/server-options.js";
import { openTokens, type Tokens } from "../../server/tokens.js";
import type { Context } from "../context.js";
import { printTable, stderr, stdout } from "../terminal.js";

async function tokensOf(context: Context): Promise<Tokens> {
  return openTokens((await context.idleRuntime()).store.values);
}

export async function create(
  context: Context<{ role: NamedRole; group?: string[] }>,
  [name]: [string],
): Promise<undefined> {
  const { role, group } = context.options;
  const token = await (await tokensOf(context)).create(name, role, { groups: group });
  context.result({ token }, () => {
    stdout.line(token);
    stderr.line(["dim", "Keep it now: only its hash is stored."]);
  });
}

export async function list(context: Context): Promise<undefined> {
  const tokens = await (await tokensOf(context)).list();
  context.result(tokens, () => {
    const rows = tokens.map(({ name, role, groups = [], createdAt }) => [name, role, groups.join(", "), createdAt]);
    if (rows.length > 0) printTable(["NAME", "ROLE", "GROUPS", "CREATED"], rows);
    else stderr.line("There are no tokens. 'archmax token create' makes one.");
  });
}

export async function revoke(context: Context, [name]: [string]): Promise<undefined> {
  await (await tokensOf(context)).revoke(name);
  context.result({ revoked: name }, () => stdout.line(`Revoked the token of ${name}.`));
}
