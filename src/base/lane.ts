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
