import pg from "pg";
import { StoreError } from "../errors.js";
import { POOLER_REMEDY } from "./failures.js";

/** Throws if `client` does not have a server process to itself. A pooler shows itself by making up the process id. */
export async function checkPooler(client: pg.ClientBase, config: pg.ClientConfig, location: string): Promise<void> {
  const own = await processOf(client);
  if (own === Reflect.get(client, "processID")) return;
  const other = new pg.Client(config).on("error", () => {});
  await other.connect();
  try {
    const others = await processOf(other);
    if (others !== own && (await processOf(client)) === own && (await processOf(other)) === others) return;
  } finally {
    await other.end();
  }
  throw new StoreError(`The session store ${location} cannot be used. ${POOLER_REMEDY}`);
}

async function processOf(client: pg.ClientBase): Promise<number | undefined> {
  return (await client.query<{ id: number }>("SELECT pg_backend_pid() AS id")).rows[0]?.id;
}
