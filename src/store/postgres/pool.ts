import type { Socket } from "node:net";
import pg from "pg";

/** How long a connection in use may be silent before the server is asked about it, and how long that may take. */
const silenceMs = 3_000;

/**
 * The server is not told of a connection that was dropped during a partition, and those would use up `max_connections`.
 * The pool closes its own idle ones after 10 s. A server that is too old for the setting is refused later, by name.
 */
const endOrphans = "SELECT set_config(name, '15s', false) FROM pg_settings WHERE name = 'idle_session_timeout'";

const selectBusy = `
  SELECT FROM pg_stat_activity WHERE pid = $1 AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'`;

/** `settings` is run on each new connection. */
export function openPool(config: pg.ClientConfig, size: number, settings = ""): pg.Pool {
  // A statement must see what was committed while it waited for a lock. Tickets, firings and jobs come and go so fast
  // that their tables' statistics mislead, and a plan made for an empty one would scan it.
  const setUp = `SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET jit = off; ${settings}`;
  const socketOf = (client: pg.ClientBase): Socket => (client as pg.Client).connection.stream as Socket;

  function onConnect(client: pg.ClientBase): Promise<unknown> {
    const socket = socketOf(client);
    const { processID } = client as pg.ClientBase & { processID: number };
    socket.setTimeout(silenceMs).on("timeout", () => void endIfCutOff(socket, processID, config));
    // A broken connection is reported by the query that meets it.
    return client.on("error", () => {}).query(`${endOrphans}; ${setUp}`);
  }

  return new pg.Pool({ ...config, max: size, allowExitOnIdle: true, onConnect })
    .on("error", () => {})
    .on("acquire", (client) => socketOf(client).setTimeout(silenceMs))
    .on("release", (_, client) => socketOf(client).setTimeout(0));
}

/**
 * A network that drops packets gives no error, and TCP takes minutes to notice or to recover. A time limit would end
 * slow statements too, so a second connection asks the server whether it is still working on this one.
 */
async function endIfCutOff(socket: Socket, pid: number, config: pg.ClientConfig): Promise<void> {
  const { bytesRead } = socket;
  const client = new pg.Client({ ...config, connectionTimeoutMillis: silenceMs, query_timeout: silenceMs });
  client.on("error", () => {});
  const isBusy = await client
    .connect()
    .then(async () => (await client.query(selectBusy, [pid])).rowCount === 1)
    // A server that refuses one more connection is within reach.
    .catch((error) => error instanceof pg.DatabaseError);
  void client.end();
  // An answer that has just been sent may still be on its way.
  setTimeout(() => {
    if (!socket.timeout || socket.bytesRead > bytesRead) return;
    if (isBusy) socket.setTimeout(silenceMs);
    else socket.destroy(Object.assign(new Error("the connection went silent"), { code: "ETIMEDOUT" }));
  }, 200).unref();
}
