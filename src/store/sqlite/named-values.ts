import { decode, encode } from "../encoding.js";
import type { ValueStore } from "../port.js";
import type { Connection } from "./connection.js";
import type { Database } from "./database.js";

export function namedValues(database: Database): ValueStore {
  return {
    get: (space, key) => database.read((connection) => readValue(connection, space, key)),

    async entries(space) {
      const entries = await database.read((connection) =>
        connection
          .all<{ key: string; value: string }>(
            "SELECT key, value FROM named_values WHERE space = ? ORDER BY key",
            encode(space),
          )
          .map((row): [string, string] => [decode(row.key), decode(row.value)]),
      );
      return entries ?? [];
    },

    swap: (space, key, expected, value) =>
      database.write("durable", (connection) => {
        if (readValue(connection, space, key) !== expected) return false;
        const name = [encode(space), encode(key)];
        if (value === undefined) connection.run("DELETE FROM named_values WHERE space = ? AND key = ?", ...name);
        else connection.run("REPLACE INTO named_values VALUES (?, ?, ?)", ...name, encode(value));
        return true;
      }),
  };
}

function readValue(connection: Connection, space: string, key: string): string | undefined {
  const sql = "SELECT value FROM named_values WHERE space = ? AND key = ?";
  const row = connection.get<{ value: string }>(sql, encode(space), encode(key));
  return row && decode(row.value);
}
