const LONGEST_PERIOD_MS = 500;
const SHORTEST_REPORTED_MS = 1000;

/** Measures for how long the event loop is blocked, by how late a timer fires. */
export class EventLoopWatch {
  private readonly periodMs: number;
  private timer?: NodeJS.Timeout;
  private firedAt = Infinity;
  private totalMs = 0;
  /** How long the event loop has been blocked since the timer last fired on time. */
  private stretchMs = 0;

  constructor(private readonly leaseMs: number) {
    this.periodMs = Math.min(LONGEST_PERIOD_MS, leaseMs / 3);
  }

  /** The total time for which the event loop has been blocked so far. */
  get blockedMs(): number {
    return this.totalMs + this.lateness();
  }

  /** Calls `onBlocked` once for each stretch that is long enough to hold up a renewal. */
  start(onBlocked: (ms: number) => void): void {
    const reportedMs = Math.max(SHORTEST_REPORTED_MS, this.leaseMs / 3);
    this.firedAt = performance.now();
    this.timer = setInterval(() => {
      const lateMs = this.lateness();
      const isReported = this.stretchMs >= reportedMs;
      this.firedAt = performance.now();
      this.totalMs += lateMs;
      this.stretchMs = lateMs > 0 ? this.stretchMs + lateMs : 0;
      if (!isReported && this.stretchMs >= reportedMs) onBlocked(this.stretchMs);
    }, this.periodMs).unref();
  }

  stop(): void {
    clearInterval(this.timer);
    this.firedAt = Infinity;
  }

  /** A timer that is less than one period late shows only the ordinary lag of a busy process. */
  private lateness(): number {
    const lateMs = performance.now() - this.firedAt - this.periodMs;
    return lateMs > this.periodMs ? lateMs : 0;
  }
}
