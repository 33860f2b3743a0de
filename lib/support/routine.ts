import { backoffMs } from './backoff.js';
import { Sleeper } from './sleeper.js';

/** Background work that runs in rounds, on an interval and on request, and never twice at once. */
export class Routine {
  isStopped = false;
  private readonly sleeper = new Sleeper();
  private nextAt = Infinity;
  private lastRound: Promise<void> = Promise.resolve();
  private retryingSince?: number;
  private wantsRetry = false;

  constructor(
    private readonly work: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Runs a round every `intervalMs`, from start to start, and whenever one is requested. */
  start(intervalMs: number): void {
    this.within(intervalMs);
    void this.repeat(intervalMs);
  }

  /** Requests a round no later than `ms` from now. */
  within(ms: number): void {
    const at = performance.now() + ms;
    if (at >= this.nextAt) return;
    this.nextAt = at;
    this.sleeper.wake();
  }

  /** Requests another round, because this one left work undone. Consecutive retries back off. */
  retry(longestPauseMs: number): void {
    const now = performance.now();
    this.wantsRetry = true;
    this.within(backoffMs(now - (this.retryingSince ??= now), longestPauseMs));
  }

  /** Runs a round as soon as the one in progress has ended. Rejects if it fails. */
  run(): Promise<void> {
    const round = this.lastRound.then(() => {
      if (!this.wantsRetry) this.retryingSince = undefined;
      this.wantsRetry = false;
      return this.isStopped ? undefined : this.work();
    });
    this.lastRound = round.catch(() => {});
    return round;
  }

  /** Waits for the round in progress, and for one that is due. */
  async catchUp(): Promise<void> {
    await (this.nextAt <= performance.now() ? this.run() : this.lastRound);
  }

  /** Starts no further round, and waits for the one in progress. */
  stop(): Promise<void> {
    this.isStopped = true;
    this.sleeper.wake();
    return this.lastRound;
  }

  private async repeat(intervalMs: number): Promise<void> {
    while (!this.isStopped) {
      const waitMs = this.nextAt - performance.now();
      if (waitMs > 0) {
        await this.sleeper.sleep(waitMs);
        continue;
      }
      this.nextAt = performance.now() + intervalMs;
      await this.run().catch(this.onError);
    }
  }
}
