/**
 * How long ago one kind of statement last had an outage. Right after an outage, the silence of other
 * nodes proves nothing. Each kind has its own, as one may keep failing while the others succeed.
 *
 * An outage is a quarter of a lease without a success, whether the statements failed or waited. A node
 * renews after a third of a lease and then retries, so it cannot lose its lease to anything shorter.
 */
export class HealthyDuration {
  private since = -Infinity;
  private waitingSince = Infinity;

  constructor(
    private readonly leaseMs: number,
    private readonly eventLoop: { readonly blockedMs: number },
  ) {}

  /** Zero during an outage. */
  get ms(): number {
    return this.isDown ? 0 : performance.now() - this.since;
  }

  /** Whether an outage is in progress. */
  get isDown(): boolean {
    return this.isLong(this.waitingSince);
  }

  /** Runs statements of this kind. If they fail, the wait goes on until the caller's retry succeeds. */
  async track<T>(statements: () => Promise<T>): Promise<T> {
    this.waitingSince = Math.min(this.waitingSince, this.now());
    const result = await statements();
    this.waited(this.waitingSince);
    this.waitingSince = Infinity;
    return result;
  }

  /** A time for `waited`. It stands still while the event loop is blocked, which says nothing about the database. */
  now(): number {
    return performance.now() - this.eventLoop.blockedMs;
  }

  /** Counts a wait that has just ended as an outage, if it was long enough. */
  waited(since: number): void {
    if (this.isLong(since)) this.since = performance.now();
  }

  private isLong(since: number): boolean {
    return this.now() - since >= this.leaseMs / 4;
  }
}
