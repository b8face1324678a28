// What a store says when something stands between it and PostgreSQL.
import { execFileSync, spawn } from "node:child_process";
import { chmodSync, chownSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createPostgresStore } from "../../src/store/postgres/index.js";
import { workspace } from "../support/workspace.js";
import { postgresForThisFile } from "./cluster.js";
import { account, freePort, sql } from "./postgres.mjs";

const postgres = postgresForThisFile();
/** Debian keeps it off an ordinary user's PATH. */
const PGBOUNCER = existsSync("/usr/sbin/pgbouncer") ? "/usr/sbin/pgbouncer" : "pgbouncer";

/** A PgBouncer with a self-signed certificate, in front of a new database. */
async function pooled(mode: string) {
  const [{ port: target, pathname }, port] = [new URL(await postgres.createDatabase()), await freePort()];
  const folder = workspace({
    "pgbouncer.ini": `[databases]
shop = host=127.0.0.1 port=${target} user=postgres dbname=${pathname.slice(1)}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = ${mode}
client_tls_sslmode = allow
client_tls_key_file = key.pem
client_tls_cert_file = cert.pem
`,
  });
  const request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost";
  execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" });
  const user = account();
  if (user.uid !== undefined) chownSync(join(folder, "key.pem"), user.uid, user.gid);
  chmodSync(folder, 0o755);
  const child = spawn(PGBOUNCER, ["pgbouncer.ini"], { ...user, cwd: folder, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  const url = `postgres://postgres@127.0.0.1:${port}/shop`;
  await vi.waitFor(() => sql(url, "SELECT 1"), { timeout: 10_000 });
  return url;
}

function listAt(url: string) {
  const store = createPostgresStore({ url });
  onTestFinished(() => store.close());
  return store.list({ limit: 1 });
}

test("a pooler in transaction mode is refused as the cause", async () => {
  await expect(listAt(await pooled("transaction"))).rejects.toThrow(/pooler in transaction mode.*pool_mode = session/);
});

test("a pooler in session mode works, and its self-signed certificate is named with a remedy that works", async () => {
  const url = await pooled("session");
  await expect(listAt(`${url}?sslmode=require`)).rejects.toThrow(/certificate is not trusted.*sslmode=no-verify/);
  expect((await listAt(`${url}?sslmode=no-verify`)).heads).toEqual([]);
});

test("a server without TLS is named as the cause", async () => {
  await expect(listAt(`${await postgres.createDatabase()}?sslmode=verify-full`)).rejects.toThrow("Turn on TLS");
});
