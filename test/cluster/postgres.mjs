// A PostgreSQL server of one's own, in a temporary folder on loopback. The tests and the benchmark both use it.
import { execFile, execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

/** Debian keeps the server's programs off the PATH, in a folder for each version. */
const debianFolder = "/usr/lib/postgresql";

function programPath(name) {
  const versions = existsSync(debianFolder) ? readdirSync(debianFolder).sort((left, right) => right - left) : [];
  return versions.map((version) => join(debianFolder, version, "bin", name)).find(existsSync) ?? name;
}

/** PostgreSQL refuses to run as root, so root runs it as `nobody`. */
export function account() {
  if (process.getuid?.() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function freePort() {
  const server = createServer();
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
}

/** Runs one statement on a connection of its own, and gives its rows. */
export async function sql(url, text, values) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "archmax-postgres-"));
  const user = account();
  if (user.uid !== undefined) chownSync(folder, user.uid, user.gid);
  const port = await freePort();
  const urlOf = (database) => `postgres://postgres@127.0.0.1:${port}/${database}`;
  const run = (name, ...args) => promisify(execFile)(programPath(name), args, { ...user, cwd: folder });
  const control = (...args) => run("pg_ctl", "--pgdata=data", "--wait", "--log=server.log", ...args);
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''`;
  let databases = 0;

  try {
    await run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "data");
    await control("start", "-o", settings);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    if (error.code !== "ENOENT") throw error;
    throw new Error("These tests need PostgreSQL 14 or later. Install it: apt-get install postgresql", {
      cause: error,
    });
  }

  return {
    /** Gives the URL of a new, empty database. */
    async createDatabase(options = "") {
      const name = `test_${++databases}`;
      await sql(urlOf("postgres"), `CREATE DATABASE ${name} ${options}`);
      return urlOf(name);
    },
    /** `immediate` is a crash: what was not yet on disk is lost. */
    stop: (mode = "fast") => control("stop", `--mode=${mode}`),
    start: () => control("start", "-o", settings),
    async close() {
      if (existsSync(join(folder, "data", "postmaster.pid"))) await control("stop", "--mode=immediate");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
