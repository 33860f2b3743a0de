import { setImmediate } from 'node:timers/promises';
import { GUEST_MS } from '../runtime/guest.js';
import type { Runtime } from '../runtime/runtime.js';
import { peek } from '../store/queries/claims.js';
import { backoffMs } from '../support/backoff.js';
import { HealthyDuration } from '../support/healthy-duration.js';
import { Sleeper } from '../support/sleeper.js';
import { formatDuration } from '../time/duration.js';
import type { Claimer } from './claimer.js';
import type { Queues, QueueState } from './queues.js';
import { type ReaperParts, reapExpired } from './reaper.js';

const ALL_TIME = -1;

interface PollerParts extends ReaperParts, Pick<Runtime, 'settings' | 'clock' | 'guest'> {
  readonly queues: Queues;
  readonly claimer: Claimer;
}

/** The node's one loop. It has due rows claimed and expired leases reaped, and sleeps in between. */
export class Poller {
  private readonly sleeper = new Sleeper();
  private readonly healthy = new HealthyDuration();
  private running?: Promise<void>;
  private isStopped = false;
  private steppedAt = 0;
  private pollAt = 0;
  /** The index of the queue that was served last, for the round-robin. */
  private lastServed = 0;
  private nextExpiry = Infinity;
  private reapAgainAt = Infinity;
  private reapedUntil = ALL_TIME;
  private hasLoggedHoldingBack = false;

  constructor(private readonly parts: PollerParts) {}

  /** False if the loop was started and has not come round lately. Its statements all have a time limit. */
  get isAlive(): boolean {
    const { lease, pollInterval } = this.parts.settings;
    const longestStepMs = pollInterval + Math.max(2 * lease, 60_000);
    return !this.running || (!this.isStopped && performance.now() - this.steppedAt < longestStepMs);
  }

  start(): void {
    this.running = this.repeat();
  }

  /** Re-checks the cached due times, without a query. */
  wake(): void {
    this.sleeper.wake();
  }

  /** Caches a due time that this node has written or was notified of, so that it need not poll for it. */
  expect(queueName: string, dueAt: number): void {
    for (const queue of this.parts.queues.named(queueName)) {
      if (dueAt < queue.dueAt) this.wake();
      queue.dueAt = Math.min(queue.dueAt, dueAt);
    }
  }

  /** Reads the due times from the database now. */
  pollNow(): void {
    this.pollAt = 0;
    this.wake();
  }

  /** Resolves when the loop has ended. */
  async stop(): Promise<void> {
    this.isStopped = true;
    this.wake();
    await this.running;
  }

  private async repeat(): Promise<void> {
    const { reporter, settings, catalog, queues } = this.parts;
    let failingSince: number | undefined;
    while (!this.isStopped) {
      this.steppedAt = performance.now();
      try {
        await this.step();
        failingSince = undefined;
      } catch (error) {
        reporter.unexpected(error);
        this.healthy.failed();
        // Ticks that pass during an outage are not waiting for a slot.
        for (const queue of queues.all) queue.behindSince = Infinity;
        // The first pauses are short: one broken connection is no outage, and the next may work.
        const now = performance.now();
        const retryAt = now + backoffMs(now - (failingSince ??= now), settings.pollInterval);
        while (!this.isStopped && performance.now() < retryAt) {
          await this.sleeper.sleep(retryAt - performance.now(), catalog.keepsProcessAlive);
        }
        this.pollAt = 0;
      }
    }
  }

  /** One turn of the loop: poll, reap, claim, or else sleep until one of them is due. */
  private async step(): Promise<void> {
    const { clock, settings, catalog, guest, queues, claimer } = this.parts;
    if (performance.now() >= this.pollAt) {
      this.pollAt = performance.now() + settings.pollInterval;
      this.reapedUntil = this.reapsAfter;
      await this.readDueTimes(queues.all, ALL_TIME);
      await claimer.readBack();
      if (guest.isActive && !this.hasLoggedHoldingBack) await this.logHoldingBack();
    }
    if (this.msUntilReaping() <= 0) await this.reap();
    const due = this.pickDueQueues(clock.earliest());
    for (const queue of due) await this.claim(queue);
    if (due.length > 0) return;

    // A queue that waits for a slot needs no timer, as a freed slot wakes the loop.
    const timed = queues.all.filter(
      (queue) => queue.behindSince === Infinity || claimer.capacity(queue) > 0,
    );
    const waitMs = Math.min(
      this.pollAt - performance.now(),
      // Timers count whole milliseconds, so the last fraction is waited in turns of the event loop.
      Math.floor(clock.until(Math.min(...timed.map(({ dueAt }) => dueAt)))),
      this.msUntilReaping(),
    );
    if (waitMs > 0 && !this.isStopped) await this.sleeper.sleep(waitMs, catalog.keepsProcessAlive);
    // All runs that end in this turn of the event loop free their slots for one claim.
    await setImmediate();
  }

  /** The queues to claim from next: those of all declared jobs that are due, then one other, round-robin. */
  private pickDueQueues(now: number): QueueState[] {
    const { queues, claimer } = this.parts;
    const ready = queues.all.filter((queue) => {
      if (queue.dueAt > now) return false;
      if (claimer.capacity(queue) > 0) return true;
      queue.behindSince = Math.min(queue.behindSince, now);
      return false;
    });
    const others = ready.filter(({ name }) => name !== 'declared');
    const next = others.find((queue) => queues.all.indexOf(queue) > this.lastServed) ?? others[0];
    if (next) this.lastServed = queues.all.indexOf(next);
    return ready.filter((queue) => queue.name === 'declared' || queue === next);
  }

  private async claim(queue: QueueState): Promise<void> {
    const { clock, claimer } = this.parts;
    const target = { queue, by: 'poller' } as const;
    const now = clock.earliest();
    // The due time is forgotten first, so that one which arrives during the claim is kept.
    queue.dueAt = Infinity;
    if (claimer.filterOf(target) === undefined) return;
    if ((await claimer.claim(target)).isFull) {
      queue.dueAt = Math.min(queue.dueAt, now);
      queue.behindSince = Math.min(queue.behindSince, now);
      await setImmediate();
    } else {
      queue.behindSince = Infinity;
      // A row that was due and is still there is locked, by another node's claim or for a user.
      await this.readDueTimes([queue], now);
    }
  }

  /** Reads, in one statement, the first due time after `after` of each queue, and the next end of a lease. */
  private async readDueTimes(queues: readonly QueueState[], after: number): Promise<void> {
    const { store, clock, catalog, settings, claimer } = this.parts;
    const asked = queues.flatMap((queue) => {
      if (after === ALL_TIME) queue.dueAt = Infinity;
      const filter = claimer.filterOf({ queue, by: 'poller' });
      if (filter === undefined) return [];
      // Another node's claim may have hidden a due row from ours by locking it, without taking it.
      const mayBeHidden = after !== ALL_TIME && store.dialect.locksScannedRows;
      const starts = mayBeHidden ? [after, after - settings.pollInterval] : [after];
      return starts.map((start) => ({ queue, filter, after: start }));
    });
    const sentAt = performance.now();
    const { now, dueTimes, expiry } = await peek(store, {
      filters: asked,
      handlers: [...catalog.handlers.keys()],
      expiryAfter: this.reapedUntil,
      withinMs: 2 * settings.pollInterval,
    });
    clock.observe(now, sentAt);
    this.healthy.succeeded();
    this.nextExpiry = expiry ?? Infinity;
    asked.forEach(({ queue }, index) => {
      const dueAt = dueTimes[index] ?? Infinity;
      const claimAt = dueAt > after ? dueAt : now + backoffMs(now - dueAt);
      queue.dueAt = Math.min(queue.dueAt, claimAt);
      if (queue.dueAt > now) queue.behindSince = Infinity;
    });
  }

  /** A guest leaves the leases that ended before its boot, as their recovery is overdue work too. */
  private get reapsAfter(): number {
    const { guest } = this.parts;
    return guest.isActive ? guest.since : ALL_TIME;
  }

  /** After an outage, the other nodes get the time of one renewal before their leases count as expired. */
  private msUntilReaping(): number {
    const { clock, settings } = this.parts;
    return Math.max(
      clock.until(Math.min(this.nextExpiry, this.reapAgainAt)),
      settings.lease / 3 - this.healthy.ms,
    );
  }

  private async reap(): Promise<void> {
    const { clock } = this.parts;
    const until = clock.earliest();
    const lockedSince = await reapExpired(this.parts, until, this.reapsAfter);
    const now = clock.earliest();
    this.reapAgainAt = lockedSince === undefined ? Infinity : now + backoffMs(now - lockedSince);
    this.reapedUntil = until;
    await this.readDueTimes([], until);
  }

  private async logHoldingBack(): Promise<void> {
    const { guest, store, reporter, queues, claimer } = this.parts;
    const filters = queues.all.flatMap((queue) => claimer.filterOf({ queue, by: 'caller' }) ?? []);
    // The process may have begun to listen during the query, and a server needs no such advice.
    if (!(await guest.isHoldingBack(store, filters)) || !guest.isActive) return;
    this.hasLoggedHoldingBack = true;
    reporter.logger.log(
      `This process listens on no port, so it may be a script. For its first ${formatDuration(GUEST_MS)} it takes ` +
        'nothing that is overdue or that another node can run. Set runTasks to true in a worker, and to false in a script',
    );
  }
}
