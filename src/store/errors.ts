import { ArchmaxError } from "../base/errors.js";

/** The session store could not do what was asked, and changed nothing. */
export class StoreError extends ArchmaxError {
  override readonly name: string = "StoreError";
}

/** The store is damaged, of a newer format, or not a session store at all. Trying again will not help. */
export class StoreFormatError extends StoreError {
  override readonly name = "StoreFormatError";
}

/** Whether the store has failed in a way that may have passed by the next attempt. */
export function isOutage(error: unknown): boolean {
  return error instanceof StoreError && !(error instanceof StoreFormatError);
}

/** The right to write a session has been given up, or has passed to another holder. */
export class ClaimLostError extends ArchmaxError {
  override readonly name = "ClaimLostError";

  constructor(sessionId: string) {
    super(
      `This process no longer holds session '${sessionId}', so its last step was not stored. ` +
        "That happens when a process stalls and another takes over. Read the session to see where it stands.",
    );
  }
}

export function closed(): StoreError {
  return new StoreError("The session store has been closed. Open it again to go on.");
}

export function missingBlob(hash: string): StoreError {
  return new StoreError(`The session store has no file with the hash ${hash}. Hand the file in again.`);
}

export function missingHead(sessionId: string): StoreError {
  return new StoreError(`Session '${sessionId}' is not stored yet, so this commit must come with its head.`);
}

export function newerFormat(location: string, found: number, known: number): StoreFormatError {
  return new StoreFormatError(
    `The session store ${location} has format ${found}, which is newer than the format ${known} ` +
      "that this version reads. Upgrade archmax-runtime to use it.",
  );
}
