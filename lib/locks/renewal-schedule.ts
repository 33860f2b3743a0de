import { Routine } from '../support/routine.js';

interface Renewable {
  /** Starts a renewal. Never throws. */
  renew(): void;
}

/**
 * Renews all leases from one routine. When a lease is due, the leases that are nearly due are renewed
 * with it, so that locks which were acquired at different times still share their statements.
 */
export class RenewalSchedule {
  /** For each lease, the range of `performance.now()` in which to renew it. */
  private readonly windows = new Map<Renewable, { earliest: number; latest: number }>();
  private readonly routine = new Routine(
    async () => this.renewDue(),
    () => {},
  );

  constructor() {
    this.routine.start(Infinity);
  }

  /** Renews `lease` in `delayMs`, or up to `leewayMs` sooner. Replaces its earlier entry. */
  add(lease: Renewable, delayMs: number, leewayMs: number): void {
    const latest = performance.now() + delayMs;
    this.windows.set(lease, { earliest: latest - leewayMs, latest });
    this.routine.within(delayMs);
  }

  remove(lease: Renewable): void {
    this.windows.delete(lease);
  }

  stop(): void {
    void this.routine.stop();
  }

  private renewDue(): void {
    const now = performance.now();
    // A copy, because a lease that is renewed adds itself again.
    for (const [lease, { earliest, latest }] of Array.from(this.windows)) {
      if (earliest > now) this.routine.within(latest - performance.now());
      else if (this.windows.delete(lease)) lease.renew();
    }
  }
}
