import pg from "pg";
import { ArchmaxError, ConfigurationError, messageOf } from "../../base/errors.js";
import { missingBlob, StoreError } from "../errors.js";
import { missingBlobCode } from "./schema.js";

/** After a bare `/`, `?` or `#` in a password, the rest of it would be read, and reported, as a host or a database. */
const SPLIT_PASSWORD = /^[^/]*\/\/[^/?#]*([/#][^?]*|\?[^=]*)@/;

export const POOLER_REMEDY =
  "A connection pooler in transaction mode, such as PgBouncer, breaks the locks that show which processes are alive. " +
  "Connect to PostgreSQL directly, or set pool_mode = session.";

/** Where a URL leads, without its password, for use in messages. */
export function locationOf(url: string): string {
  try {
    if (/^postgres(ql)?:\/\//.test(url) && !SPLIT_PASSWORD.test(url)) {
      const { host, port, database } = new pg.Client(url);
      return `at ${host}:${port}/${database}`;
    }
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new ConfigurationError(`The database URL names a file: ${messageOf(error)}.`);
  }
  throw new ConfigurationError(
    "The database URL is malformed. Write it like postgres://user:password@host:5432/database, " +
      "and percent-encode any special character in the password.",
  );
}

/** The SQLSTATE of an error from the server, or the code of one from the network. */
export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

/** Whether the connection broke, in which case the statement may or may not have been committed. */
export function isDisconnect(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return /^(08|57P0[1235]|53300|25006)/.test(codeOf(error));
  return !(error instanceof ArchmaxError || error instanceof TypeError || error instanceof RangeError);
}

/** Whether the server undid the statement to let another through. */
export function isConflict(error: unknown): boolean {
  return /^40(001|P01)/.test(codeOf(error));
}

/** Turns whatever was thrown while using the store into an error that names the cause and the remedy. */
export function explain(cause: unknown, location: string): ArchmaxError {
  if (cause instanceof ArchmaxError) return cause;
  const code = codeOf(cause);
  if (code === missingBlobCode) return missingBlob(messageOf(cause));
  const reason = messageOf(cause) || code;
  return new StoreError(`The session store ${location} cannot be used (${reason}). ${remedy(cause)}`, { cause });
}

function remedy(cause: unknown): string {
  const code = codeOf(cause);
  if (code === "3D000") return "Create the database, or correct its name in the URL.";
  if (code === "42P05" || code === "26000") return POOLER_REMEDY;
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) {
    return (
      "The server's certificate is not trusted, and the pg driver verifies it under sslmode=require too. " +
      "Add sslrootcert=<the file of its authority> to the URL, or use sslmode=no-verify to encrypt without checking."
    );
  }
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") return "Put a host name in the URL that the server's certificate has.";
  if (code.startsWith("CERT_")) return "Renew or correct the server's certificate.";
  if (/does not support SSL/.test(messageOf(cause)))
    return "Turn on TLS in the server, or take sslmode out of the URL.";
  if (/no encryption|SSL required/.test(messageOf(cause))) {
    return "If the server takes only TLS, add sslmode=verify-full to the URL. Otherwise see its pg_hba.conf.";
  }
  if (code.startsWith("28")) return "Correct the user and password in the URL.";
  if (code === "42501") return "Grant the user CREATE on the database, or make it the owner of the schema 'archmax'.";
  if (code === "53100") return "Free some space on the database's disk.";
  if (code === "53300") return "Raise max_connections, or run fewer processes.";
  if (isDisconnect(cause)) return "Check that PostgreSQL is running and that the URL leads to its primary.";
  return "See the PostgreSQL server's log.";
}
