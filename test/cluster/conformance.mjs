// node test/cluster/conformance.mjs <runner> [filter…]
// Runs black-box checks of the CLI on PostgreSQL. The runner finds the CLI through the package.json of the folder that
// it is started in, and gives each check a workspace of its own. Here each workspace gets a database of its own too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { startPostgres } from "./postgres.mjs";

const [runner, ...filters] = process.argv.slice(2);
const archmax = fileURLToPath(new URL("cli-on-postgres.mjs", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "archmax-conformance-"));
const postgres = await startPostgres();
try {
  writeFileSync(join(folder, "package.json"), JSON.stringify({ bin: { archmax } }));
  const env = { ...process.env, POSTGRES_URL: await postgres.createDatabase() };
  const child = spawn(process.execPath, [resolve(runner), ...filters], { cwd: folder, env, stdio: "inherit" });
  process.exitCode = (await once(child, "exit"))[0] ?? 1;
} finally {
  await postgres.close();
  rmSync(folder, { recursive: true });
}
