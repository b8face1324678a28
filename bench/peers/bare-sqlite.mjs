// No runtime at all: only the commits that a confirmed call cannot do without. The park is synced, since someone is
// told of it, and so is the intent, since an effect follows it.
import { join } from "node:path";
import Database from "better-sqlite3";

export function openDesk({ directory, propose, refund, conclude }) {
  const database = new Database(join(directory, "log.db"));
  database.exec(`
    PRAGMA page_size = 1024;
    PRAGMA journal_mode = WAL;
    PRAGMA wal_autocheckpoint = 100;
    CREATE TABLE log (record TEXT);
  `);
  const insert = database.prepare("INSERT INTO log VALUES (?)");
  const commit = (record) => insert.run(JSON.stringify(record));
  return {
    ask(id) {
      database.exec("PRAGMA synchronous = FULL");
      const call = propose();
      commit({ id, parked: call });
      return () => {
        commit({ id, begun: call });
        const result = refund(call.args);
        database.exec("PRAGMA synchronous = NORMAL");
        commit({ id, result });
        return conclude(result);
      };
    },
    close: () => database.close(),
  };
}
