import { openWorker } from "../../server/worker.js";
import type { Context } from "../context.js";
import { type DaemonOptions, startDaemon } from "../daemon.js";
import { stdout } from "../terminal.js";

export async function run(context: Context<DaemonOptions>): Promise<undefined> {
  const { runtime, report, stopped, graceMs } = await startDaemon(context);
  const worker = await openWorker(runtime, { concurrency: context.options.concurrency, report });
  await worker.start();
  const workflows = runtime.workflows();
  context.result({ workflows }, () => stdout.line(`Working on ${workflows.join(", ")}.`));
  await stopped();
  await worker.close({ graceMs });
}
