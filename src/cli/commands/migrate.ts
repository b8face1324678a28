import { resolve } from "node:path";
import { embeddedStoreOf, markAsMoved } from "../../sdk/default-store.js";
import { needingPeers } from "../../store/postgres/open.js";
import type { Context } from "../context.js";
import { counted, stdout } from "../terminal.js";

export async function run(context: Context<{ to: string }>): Promise<undefined> {
  const { root, to } = context.options;
  const { migrateStore } = await needingPeers(import("../../cluster/migrate.js"));
  const directory = embeddedStoreOf(resolve(root));
  const { location, ...copied } = await migrateStore(directory, to);
  markAsMoved(directory, location);
  context.result({ verified: true, ...copied }, () => {
    stdout.line(
      `The database ${location} holds a verified copy of ${counted(copied.sessions, "session")} (${copied.parked} parked), `,
      `${counted(copied.files, "file")}, ${counted(copied.firings, "queued firing")}, and any tokens and schedules.`,
    );
    stdout.line(
      "Set ARCHMAX_DATABASE_URL to use it. The folder sessions/ can still be read, but runs nothing from now on.",
    );
  });
}
