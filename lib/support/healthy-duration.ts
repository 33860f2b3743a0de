/**
 * How long one kind of statement has been succeeding. Right after an outage, the silence of other
 * nodes proves nothing. Each kind has its own, as one may keep failing while the others succeed.
 */
export class HealthyDuration {
  private since = -Infinity;

  get ms(): number {
    return Math.max(0, performance.now() - this.since);
  }

  succeeded(): void {
    this.since = Math.min(this.since, performance.now());
  }

  failed(): void {
    this.since = Infinity;
  }
}
