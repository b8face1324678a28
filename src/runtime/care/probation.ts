// A session that kills its process takes all the others in it down too, and they are all resumed together. Resuming them
// in waves lets the culprit strike before most have begun, so that it soon has more deaths than any and goes first.
import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../../base/limits.js";
import { uptimeMs } from "../../base/uptime.js";
import type { Host } from "../host.js";
import { hold } from "../log/hold.js";
import type { Journal } from "../log/journal.js";

/** One death is an ordinary crash or deployment. */
const DEATHS_OF_A_SUSPECT = 2;
/** The last try is made alone, so that no session is failed for what another did. */
const DEATHS_BEFORE_LAST_TRY = limits.turnTries - 1;
const WAVES = 8;
const WAVE_MS = 1_000;
const GATHER_MS = 250;
const PARDON_MS = 10_000;

interface Suspect {
  sessionId: string;
  deaths: number;
  /** Never rejects. */
  start(): Promise<unknown>;
}

export class Probation {
  #waiting: Suspect[] = [];
  #isAdmitting = false;
  #pardonedUntil = 0;

  /** Runs `work` when the session's wave has come. */
  run<Result>(sessionId: string, deaths: number, work: (isPardoned: boolean) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ sessionId, deaths, start: () => work(this.#isPardoning).then(resolve, reject) });
      if (!this.#isAdmitting) void this.#admit();
    });
  }

  /** Says that a culprit has been given up, which explains the deaths of the rest. They need not wait for each other. */
  pardon(): void {
    this.#pardonedUntil = uptimeMs() + PARDON_MS;
  }

  get #isPardoning(): boolean {
    return uptimeMs() < this.#pardonedUntil;
  }

  async #admit(): Promise<void> {
    this.#isAdmitting = true;
    for (let seen = 0; seen < this.#waiting.length; await sleep(GATHER_MS)) seen = this.#waiting.length;
    while (this.#waiting.length > 0) {
      const most = this.#waiting.reduce((most, { deaths }) => Math.max(most, deaths), 0);
      const suspects = this.#waiting.filter(({ deaths }) => deaths === most);
      this.#waiting = this.#waiting.filter(({ deaths }) => deaths < most);
      // The order turns round with each death, so the wave that began last before it now goes first.
      suspects.sort((left, right) => (left.sessionId < right.sessionId === (most % 2 === 0) ? -1 : 1));
      await this.#startInWaves(suspects, most >= DEATHS_BEFORE_LAST_TRY);
    }
    this.#isAdmitting = false;
  }

  /** A wave has a head start on the next, and goes on beside it unless each is to run alone. */
  async #startInWaves(suspects: Suspect[], alone: boolean): Promise<void> {
    const size = alone ? 1 : Math.ceil(suspects.length / WAVES);
    for (let index = 0; index < suspects.length; index += size) {
      const wave = Promise.all(suspects.slice(index, index + size).map((suspect) => suspect.start()));
      if (!this.#isPardoning) await (alone ? wave : Promise.race([wave, sleep(WAVE_MS)]));
    }
  }
}

/** One for the process, since that is what dies. */
export const probation = new Probation();

/**
 * Like `hold`, but a suspect waits for its wave. It takes no claim until then, not even to learn of its deaths, since
 * whoever has one when the culprit strikes shares the blame.
 */
export async function holdOnProbation<Result>(
  host: Host,
  sessionId: string,
  signal: AbortSignal | undefined,
  work: (journal: Journal) => Promise<Result>,
): Promise<Result> {
  const deaths = await host.store.deaths(sessionId);
  if (deaths < DEATHS_OF_A_SUSPECT || deaths >= limits.turnTries) return hold(host, sessionId, signal, work);
  return probation.run(sessionId, deaths, (isPardoned) =>
    hold(host, sessionId, signal, async (journal) => {
      // Or a second culprit's next strike would be the last for those that it runs beside.
      if (isPardoned) await journal.claim.append({ records: [], progress: true });
      return work(journal);
    }),
  );
}
