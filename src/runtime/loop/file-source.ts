import { BoundedCache } from "../../base/bounded-cache.js";
import { limits } from "../../base/limits.js";
import type { FileSource } from "../../model/port.js";
import { oncePerObject } from "../../model/portable-request.js";
import { defuse } from "../../prompt/transcript.js";
import { firstPdfPage } from "../../tools/files/read-file.js";
import type { Turn } from "../turn.js";

/** Reads a session's images and PDFs for its model calls. A turn reads and encodes each once, and keeps none after it. */
export const fileSourceOf = oncePerObject(({ host, session, journal }: Turn): FileSource => {
  const encoded = new BoundedCache<string>({ entries: limits.shownFiles, size: limits.shownFileBytes });
  return {
    async base64({ blob, size }) {
      const base64 = encoded.get(blob) ?? Buffer.from(await journal.readBlob(blob)).toString("base64");
      encoded.set(blob, base64, size);
      return base64;
    },
    text: async ({ blob }) => defuse(await firstPdfPage(await journal.readBlob(blob))),
    warn: (message) => host.emit(session, { type: "warning", message }),
  };
});
