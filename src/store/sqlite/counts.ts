// What limits have counted. Each row holds its counter's running total, so a window's sum is two look-ups.
import type { Tally } from "../port.js";
import type { Connection } from "./connection.js";

/** Amounts are whole numbers of any size, as text. */
export interface CountRow {
  counter: string;
  at: number;
  call: string;
  amount: string;
  total: string;
}

type Place = Pick<CountRow, "counter" | "at" | "call">;

const LATEST = "ORDER BY at DESC, call DESC LIMIT 1";

/** The index of the first ceiling that the tally would pass. A call that is counted already passes none. */
export function exceededBy(connection: Connection, { call, ceilings }: Tally): number | undefined {
  if (isCounted(connection, call)) return undefined;
  const totalUntil = (counter: string, at: number): bigint =>
    totalOf(connection.get(`SELECT total FROM counts WHERE counter = ? AND at <= ? ${LATEST}`, counter, at));
  const index = ceilings.findIndex(({ counters, amount, most, since }) => {
    const sums = counters.map(
      (name) => totalUntil(name, Infinity) - (since === undefined ? 0n : totalUntil(name, since)),
    );
    return sums.reduce((all, sum) => all + sum, BigInt(amount)) > BigInt(most);
  });
  return index < 0 ? undefined : index;
}

/** Counts the call under all of its ceilings, or else under none, and then gives the one that it would pass. */
export function countCall(connection: Connection, tally: Tally): number | undefined {
  const { call, at, ceilings } = tally;
  const exceeded = exceededBy(connection, tally);
  if (exceeded !== undefined || isCounted(connection, call)) return exceeded;
  for (const [counter, amount] of new Map(ceilings.map(({ counter, amount }) => [counter, amount]))) {
    const sql = `SELECT total FROM counts WHERE counter = ? AND (at, call) < (?, ?) ${LATEST}`;
    const total = totalOf(connection.get(sql, counter, at, call)) + BigInt(amount);
    connection.run("INSERT INTO counts VALUES (?, ?, ?, ?, ?)", counter, at, call, amount, String(total));
    addAfter(connection, { counter, at, call }, BigInt(amount));
  }
  return undefined;
}

export function giveBack(connection: Connection, call: string): void {
  for (const row of connection.all<CountRow>("DELETE FROM counts WHERE call = ? RETURNING *", call)) {
    addAfter(connection, row, -BigInt(row.amount));
  }
}

/** A new count has rows after it only where clocks disagree. */
function addAfter(connection: Connection, { counter, at, call }: Place, amount: bigint): void {
  const later = connection.all<CountRow>(
    "SELECT * FROM counts WHERE counter = ? AND (at, call) > (?, ?)",
    counter,
    at,
    call,
  );
  for (const row of later) {
    const sql = "UPDATE counts SET total = ? WHERE counter = ? AND at = ? AND call = ?";
    connection.run(sql, String(totalOf(row) + amount), counter, row.at, row.call);
  }
}

function isCounted(connection: Connection, call: string): boolean {
  return connection.get("SELECT 1 FROM counts WHERE call = ?", call) !== undefined;
}

function totalOf(row: Pick<CountRow, "total"> | undefined): bigint {
  return BigInt(row?.total ?? 0);
}
