const intervalMs = 50;

/** Runs one round of work at a time: as soon as asked, and by a timer for as long as there is something to look for. */
export class Rounds {
  readonly #round: (timed: boolean) => Promise<void>;
  readonly #needsTimer: () => boolean;
  #last = Promise.resolve();
  #next: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #timed = false;
  #keepsProcessAlive = false;

  /** `round` never rejects. It is told whether the timer has gone off since the round before. */
  constructor(round: (timed: boolean) => Promise<void>, needsTimer: () => boolean) {
    this.#round = round;
    this.#needsTimer = needsTimer;
  }

  /** Resolves after a round that begins later than this call. Calls that come together share it. */
  run(): Promise<void> {
    this.#next ??= this.#last.then(async () => {
      const timed = this.#timed;
      this.#timed = false;
      this.#next = undefined;
      await this.#round(timed);
      this.setTimer();
    });
    this.#last = this.#next;
    return this.#next;
  }

  setTimer(): void {
    if (this.#timer || !this.#needsTimer()) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#timed = true;
      void this.run();
    }, intervalMs);
    this.keepProcessAlive(this.#keepsProcessAlive);
  }

  keepProcessAlive(keep: boolean): void {
    this.#keepsProcessAlive = keep;
    if (keep) this.#timer?.ref();
    else this.#timer?.unref();
  }
}
