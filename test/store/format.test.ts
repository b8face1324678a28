import { copyFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, it } from "vitest";
import { openSqliteStore } from "../../src/index.js";
import { formatSuite } from "../support/format-suite.js";
import { save } from "../support/store-fixtures.js";
import { workspace } from "../support/workspace.js";

function copyOfFormat1() {
  const directory = workspace();
  copyFileSync(new URL("../fixtures/format-1/store.db", import.meta.url), join(directory, "store.db"));
  return directory;
}

formatSuite(() => openSqliteStore({ directory: copyOfFormat1() }));

it("gives a format 1 store the schema of a new one", async () => {
  async function schemaAfterUse(directory: string) {
    const store = openSqliteStore({ directory });
    await save(store, "new");
    await store.close();
    const sqlite = new Sqlite(join(directory, "store.db"));
    const schema = sqlite
      .prepare("SELECT name, sql, user_version FROM sqlite_schema, pragma_user_version ORDER BY name")
      .all();
    sqlite.close();
    return schema;
  }
  const migrated = await schemaAfterUse(copyOfFormat1());
  expect(migrated[0]).toMatchObject({ user_version: 2 });
  expect(migrated).toEqual(await schemaAfterUse(workspace()));
});
