import { Alarm } from './alarm.js';

/** What the timer calls. */
export interface Renewable {
  renew(): void;
}

/**
 * One timer for all leases. When one is due, those that are nearly due are renewed with it, so that
 * locks which were taken at different times still share their statements.
 */
export class RenewalTimer {
  /** For each lease, the span of `performance.now()` in which it is to be renewed. */
  private readonly planned = new Map<Renewable, { earliest: number; latest: number }>();
  private readonly alarm = new Alarm(() => this.ring());
  private ringsAt = Infinity;

  /** Renews `lease` at `latest`, or up to `leeway` sooner, in place of any earlier plan. */
  plan(lease: Renewable, latest: number, leeway: number): void {
    this.planned.set(lease, { earliest: latest - leeway, latest });
    this.ringBy(latest);
  }

  cancel(lease: Renewable): void {
    this.planned.delete(lease);
    if (this.planned.size > 0) return;
    this.alarm.clear();
    this.ringsAt = Infinity;
  }

  private ringBy(time: number): void {
    if (time < this.ringsAt) this.alarm.set((this.ringsAt = time));
  }

  private ring(): void {
    const now = performance.now();
    const due: Renewable[] = [];
    this.ringsAt = Infinity;
    for (const [lease, { earliest, latest }] of this.planned) {
      if (earliest <= now) due.push(lease);
      else this.ringBy(latest);
    }
    for (const lease of due) {
      this.planned.delete(lease);
      lease.renew();
    }
  }
}
