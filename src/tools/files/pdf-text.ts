import { on } from "node:events";
import { createRequire } from "node:module";
import { messageOf } from "../../base/errors.js";
import { Lane } from "../../base/lane.js";

const TIMEOUT_MS = 30_000;
const readers = new Lane(2);

/**
 * A PDF's text layer, or a sentence that says why there is none. It stops at the page that passes `enough` characters.
 * Anyone may have made the file, so it is read in a thread of its own, which can be ended.
 */
export function pdfText(bytes: Uint8Array, enough: number): Promise<string> {
  return readers.run(async () => {
    const { Worker } = await import("node:worker_threads");
    const file = createRequire(import.meta.url).resolve("#dist/pdf-worker.js");
    const resourceLimits = { maxOldGenerationSizeMb: 512 };
    const worker = new Worker(file, { workerData: new Uint8Array(bytes), execArgv: [], env: {}, resourceLimits });
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    let text = "";
    try {
      for await (const [page] of on(worker, "message", { signal, close: ["exit"] })) {
        text += page;
        if (text.length > enough) break;
      }
    } catch (error) {
      const cause = signal.aborted ? `it took over ${TIMEOUT_MS / 1000} s` : messageOf(error);
      return `${text}${text ? "The rest of the" : "The"} PDF cannot be read (${cause}). It may be damaged or have a password. Ask for another copy.`;
    } finally {
      // A page that comes after those that were wanted may still fail.
      await worker.on("error", () => {}).terminate();
    }
    return text || "The PDF has no text layer, so it is probably a scan. Ask for its pages as images, or for its text.";
  });
}
