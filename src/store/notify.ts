/** Calls a listener whose failure is no concern of the store, or of the other listeners. */
export function notify(listener: () => void): void {
  try {
    listener();
  } catch {
    // There is no caller to tell.
  }
}
