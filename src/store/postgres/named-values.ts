import { decode, encode } from "../encoding.js";
import type { ValueStore } from "../port.js";
import type { Database } from "./database.js";

const table = "archmax.named_values";
const named = "space = $1 AND key = $2";

export function namedValues(database: Database): ValueStore {
  async function get(space: string, key: string): Promise<string | undefined> {
    const sql = `SELECT value FROM ${table} WHERE ${named}`;
    const [row] = await database.query<{ value: string }>(sql, [encode(space), encode(key)]);
    return row && decode(row.value);
  }

  async function changes(sql: string, ...values: string[]): Promise<boolean> {
    return (await database.query(`${sql} RETURNING 1`, values.map(encode), { once: true })).length > 0;
  }

  return {
    get,
    async entries(space) {
      const sql = `SELECT key, value FROM ${table} WHERE space = $1 ORDER BY key`;
      const rows = await database.query<{ key: string; value: string }>(sql, [encode(space)]);
      return rows.map((row) => [decode(row.key), decode(row.value)]);
    },
    async swap(space, key, expected, value) {
      if (expected === undefined) {
        if (value === undefined) return (await get(space, key)) === undefined;
        return changes(`INSERT INTO ${table} VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, space, key, value);
      }
      if (value === undefined)
        return changes(`DELETE FROM ${table} WHERE ${named} AND value = $3`, space, key, expected);
      return changes(`UPDATE ${table} SET value = $4 WHERE ${named} AND value = $3`, space, key, expected, value);
    },
  };
}
