import type { Runtime } from '../runtime/runtime.js';
import { type LeaseQuery, probeWrites } from '../store/queries/claims.js';
import { backoffMs } from '../support/backoff.js';
import { HealthyDuration } from '../support/healthy-duration.js';
import type { Queues } from './queues.js';
import { type ReaperParts, reapExpired } from './reaper.js';

const ALL_TIME = -1;

/** What the watch needs from its node. */
export interface ExpiryWatchParts
  extends ReaperParts, Pick<Runtime, 'settings' | 'clock' | 'guest' | 'eventLoop'> {
  readonly queues: Queues;
}

/**
 * Decides when the poller reaps. An expired lease proves that its node is gone only if the node could
 * have renewed it. So after an outage, the other nodes get the time of one renewal. A table can also be
 * read while no lease can be renewed, so writes are probed once a lease is overdue for its renewal.
 */
export class ExpiryWatch {
  /** The poller's reads of the task table. */
  readonly reads: HealthyDuration;
  /** Writes to the tasks and their history. Only the probe's failures count, as any other write may fail for its rows. */
  readonly writes: HealthyDuration;
  /** When the first lease ends, as last read. */
  nextExpiry = Infinity;
  private reapAgainAt = Infinity;
  private reapedUntil = ALL_TIME;
  private probedAt = -Infinity;
  private hasDoubts = false;

  constructor(private readonly parts: ExpiryWatchParts) {
    this.reads = new HealthyDuration(parts.settings.lease, parts.eventLoop);
    this.writes = new HealthyDuration(parts.settings.lease, parts.eventLoop);
  }

  /** The leases among which the poller is to read `nextExpiry`. */
  get query(): LeaseQuery {
    const { settings, catalog, queues } = this.parts;
    return {
      // Without the list, an expired lease of another node's handler costs a look by the reaper.
      handlers: queues.areFew ? [...catalog.handlers.keys()] : undefined,
      after: this.reapedUntil,
      withinMs: 2 * settings.pollInterval + settings.lease / 2,
    };
  }

  /** A live node renews with two thirds of its lease left, so a healthy cluster sends no probe. */
  get msUntilProbe(): number {
    const { lease } = this.parts.settings;
    if (this.hasDoubts) return 0;
    return Math.max(this.msUntilExpiry - lease / 2, this.probedAt + lease / 4 - performance.now());
  }

  get msUntilReaping(): number {
    const healthyMs = Math.min(this.reads.ms, this.writes.ms);
    return Math.max(this.msUntilExpiry, this.parts.settings.lease / 3 - healthyMs);
  }

  /** Makes `query` include the leases that the reaper has looked at and left. */
  rewind(): void {
    this.reapedUntil = this.reapsAfter;
  }

  /** Requests a probe, which tells whether a write failed for its rows or because all writes do. */
  doubtWrites(): void {
    this.hasDoubts = true;
  }

  async probe(): Promise<void> {
    this.hasDoubts = true;
    await this.writes.track(() => probeWrites(this.parts.store));
    this.hasDoubts = false;
    this.probedAt = performance.now();
  }

  async reap(): Promise<void> {
    const { clock } = this.parts;
    const until = clock.earliest();
    const lockedSince = await reapExpired(this.parts, until, this.reapsAfter);
    const now = clock.earliest();
    this.reapAgainAt = lockedSince === undefined ? Infinity : now + backoffMs(now - lockedSince);
    this.reapedUntil = until;
    this.nextExpiry = Infinity;
  }

  private get msUntilExpiry(): number {
    return this.parts.clock.until(Math.min(this.nextExpiry, this.reapAgainAt));
  }

  /** A guest leaves the leases that ended before its boot, as their recovery is overdue work too. */
  private get reapsAfter(): number {
    const { guest } = this.parts;
    return guest.isActive ? guest.since : ALL_TIME;
  }
}
