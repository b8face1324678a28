const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Settles as `work` does, or rejects as soon as the signal aborts. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, reject);
    work.then(resolve, reject).finally(stop);
  });
}

/** Calls back at once if the signal has aborted already. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  const notify = (): void => listener(signal?.reason);
  if (signal?.aborted) notify();
  else signal?.addEventListener("abort", notify, { once: true });
  return () => signal?.removeEventListener("abort", notify);
}

/** Runs `work` with a signal that aborts when `parent` does, or with `reason()` once the time is up. */
export async function withDeadline<Result>(
  parent: AbortSignal,
  deadline: { ms: number | undefined; reason: () => Error },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  if (deadline.ms === undefined) return work(parent);
  const controller = new AbortController();
  const stop = onAbort(parent, (reason) => controller.abort(reason));
  const timer = setTimeout(() => controller.abort(deadline.reason()), Math.min(deadline.ms, LONGEST_TIMER_MS));
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    stop();
  }
}

/** Runs tasks in the order given, at most `width` at a time. */
export class Lane {
  #free: number;
  readonly #waiting = new Set<() => void>();

  constructor(width: number) {
    this.#free = width;
  }

  async run<Result>(task: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((start) => {
      if (this.#free-- > 0) start();
      else this.#waiting.add(start);
    });
    try {
      return await task();
    } finally {
      this.#free++;
      const [next] = this.#waiting;
      if (next && this.#waiting.delete(next)) next();
    }
  }
}
