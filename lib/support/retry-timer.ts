import { backoffMs } from './backoff.js';

/** When one kind of work may be tried again. Consecutive failures back off, and hold up no other kind. */
export class RetryTimer {
  private failingSince?: number;
  private retryAt = 0;

  /** Whether the last try failed. */
  get isFailing(): boolean {
    return this.failingSince !== undefined;
  }

  /** What is left of the pause. Zero or less if there is none. */
  get ms(): number {
    return this.retryAt - performance.now();
  }

  /** The first pauses are short: one broken connection is no outage, and the next may work. */
  failed(longestPauseMs: number): void {
    const now = performance.now();
    this.retryAt = now + backoffMs(now - (this.failingSince ??= now), longestPauseMs);
  }

  reset(): void {
    this.failingSince = undefined;
    this.retryAt = 0;
  }
}
