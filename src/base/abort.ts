const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SHORTEST_RECHECK_MS = 10;

/** Settles as `work` does, or rejects as soon as the signal aborts. */
export function untilAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, reject);
    work.then(stop, stop);
    work.then(resolve, reject);
  });
}

/** Node keeps a signal's own listeners in a list, which each addition and removal walks. */
const listening = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

/** Calls back at once if the signal has aborted already. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (signal?.aborted) listener(signal.reason);
  if (!signal || signal.aborted) return () => {};
  const listeners = listening.get(signal) ?? listenTo(signal);
  // A wrapper, so that one function can listen twice.
  const notify = (reason: unknown): void => listener(reason);
  listeners.add(notify);
  return () => void listeners.delete(notify);
}

function listenTo(signal: AbortSignal): Set<(reason: unknown) => void> {
  const listeners = new Set<(reason: unknown) => void>();
  listening.set(signal, listeners);
  signal.addEventListener(
    "abort",
    () => {
      for (const notify of listeners) notify(signal.reason);
    },
    { once: true },
  );
  return listeners;
}

/** Calls back once `ms` have passed, on `clock` if one is given, which may stand still. Returns the function that stops it. */
export function after(ms: number, callback: () => void, clock?: () => number): () => void {
  const due = ms + (clock?.() ?? 0);
  const wait = (left: number): NodeJS.Timeout => setTimeout(check, Math.min(Math.max(0, left), LONGEST_TIMER_MS));
  function check(): void {
    const left = clock ? due - clock() : 0;
    if (left > 0) timer = wait(Math.max(left, SHORTEST_RECHECK_MS));
    else callback();
  }
  let timer: NodeJS.Timeout | undefined;
  let isStopped = false;
  // Most waits are called off within their tick, and then cost no timer.
  process.nextTick(() => {
    if (!isStopped) timer = wait(ms);
  });
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}

interface Deadline {
  ms: number | undefined;
  reason: () => Error;
  clock?: () => number;
}

/** Runs `work` with a signal that aborts when `parent` does, or with `reason()` once the time is up. */
export async function withDeadline<Result>(
  parent: AbortSignal,
  deadline: Deadline,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  if (deadline.ms === undefined) return work(parent);
  const controller = new AbortController();
  const stop = onAbort(parent, (reason) => controller.abort(reason));
  const cancel = after(deadline.ms, () => controller.abort(deadline.reason()), deadline.clock);
  try {
    return await work(controller.signal);
  } finally {
    cancel();
    stop();
  }
}

/** The same, but rejects at that moment, whether or not `work` heeds its signal. */
export function byDeadline<Result>(
  parent: AbortSignal,
  { ms, reason }: Omit<Deadline, "clock">,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  if (ms === undefined) return untilAborted(work(parent), parent);
  const controller = new AbortController();
  const ends: (() => void)[] = [];
  return new Promise<Result>((resolve, reject) => {
    function abort(cause: unknown): void {
      controller.abort(cause);
      reject(cause);
    }
    ends.push(
      onAbort(parent, abort),
      after(ms, () => abort(reason())),
    );
    work(controller.signal).then(resolve, reject);
  }).finally(() => {
    for (const end of ends) end();
  });
}
