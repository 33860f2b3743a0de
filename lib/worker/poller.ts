import { setImmediate } from 'node:timers/promises';
import type { EngineContext } from '../runtime/context.js';
import { GUEST_MS } from '../runtime/guest.js';
import { peek } from '../store/queries/claims.js';
import { backoffMs } from '../support/backoff.js';
import { HealthyDuration } from '../support/healthy-duration.js';
import { Sleeper } from '../support/sleeper.js';
import { formatDuration } from '../time/duration.js';
import type { Claimer } from './claimer.js';
import type { Leases } from './leases.js';
import type { Source, Sources } from './queues.js';
import { reapExpired } from './reaper.js';

const ALL_TIME = -1;

/** Claims what is due, frees what has expired, and sleeps until either can happen or the next poll. */
export class Loop {
  private readonly alarm = new Sleeper();
  private readonly streak = new HealthyDuration();
  private running?: Promise<void>;
  private stopped = false;
  private pollAt = 0;
  private expiry = Infinity;
  private reapAgainAt = Infinity;
  private reapedUntil = ALL_TIME;
  private steppedAt = performance.now();
  private hasLoggedHoldingBack = false;

  constructor(
    private readonly context: EngineContext,
    private readonly sources: Sources,
    private readonly claimer: Claimer,
    private readonly leases: Leases,
  ) {}

  /** Whether it has come round lately. Its statements all have a time limit, also in an outage. */
  get isAlive(): boolean {
    const { lease, pollInterval } = this.context.settings;
    return (
      !this.stopped &&
      performance.now() - this.steppedAt < pollInterval + Math.max(2 * lease, 60_000)
    );
  }

  start(): void {
    this.running = this.repeat();
  }

  /** Has it look again at what it knows. */
  wake(): void {
    this.alarm.wake();
  }

  /** Has it ask the database now. */
  poll(): void {
    this.pollAt = 0;
    this.wake();
  }

  /** Resolves when no further claim can arrive. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.wake();
    await this.running;
  }

  private async repeat(): Promise<void> {
    const { reporter, settings, catalog } = this.context;
    let failures = 0;
    while (!this.stopped) {
      this.steppedAt = performance.now();
      try {
        await this.step();
        failures = 0;
      } catch (error) {
        reporter.unexpected(error);
        this.streak.failed();
        // Ticks that pass during an outage are not waiting for a slot.
        for (const source of this.sources.all) source.behindSince = Infinity;
        // One broken connection is no outage, and the next may well work.
        const retryAt = performance.now() + Math.min(settings.pollInterval, 10 * 4 ** failures++);
        while (!this.stopped && performance.now() < retryAt) {
          await this.alarm.sleep(retryAt - performance.now(), catalog.keepsProcessAlive);
        }
        this.pollAt = 0;
      }
    }
  }

  private async step(): Promise<void> {
    const { clock, settings, catalog, guest } = this.context;
    if (performance.now() >= this.pollAt) {
      this.pollAt = performance.now() + settings.pollInterval;
      this.reapedUntil = this.reapsAfter;
      await this.look(this.sources.all, ALL_TIME);
      await this.claimer.readBack();
      if (guest.isActive && !this.hasLoggedHoldingBack) await this.logHoldingBack();
    }
    if (this.untilReaping() <= 0) await this.reap();
    const due = this.sources.due(clock.earliest());
    for (const source of due) if (!this.stopped) await this.claim(source);
    if (due.length > 0) return;

    const wait = Math.min(
      this.pollAt - performance.now(),
      // Timers count whole milliseconds, so the last fraction is waited in turns of the event loop.
      Math.floor(clock.until(this.sources.nextDueAt())),
      this.untilReaping(),
    );
    if (wait > 0 && !this.stopped) await this.alarm.sleep(wait, catalog.keepsProcessAlive);
    // Lets all runs that end in this turn of the event loop free their slots for one claim.
    await setImmediate();
  }

  private async claim(source: Source): Promise<void> {
    const now = this.context.clock.earliest();
    const filter = this.context.guest.narrow(source.filter());
    const limit = this.sources.room(source);
    if (limit === 0) return;
    source.dueAt = Infinity;
    if (filter === undefined) return;
    const { length } = await this.claimer.claim({ filter, limit }, source);
    if (length === limit) {
      source.dueAt = Math.min(source.dueAt, now);
      source.behindSince = Math.min(source.behindSince, now);
      await setImmediate();
    } else {
      source.behindSince = Infinity;
      // What was due and is still there is locked: by another node's claim, or for a user.
      await this.look([source], now);
    }
  }

  private async logHoldingBack(): Promise<void> {
    const { guest, store, reporter } = this.context;
    const filters = this.sources.all.flatMap((source) => source.filter() ?? []);
    const overdue = {
      filters: filters.map((filter) => ({ filter, after: ALL_TIME })),
      handlers: [],
      expiryAfter: 0,
      withinMs: 0,
    };
    const { dueTimes } = await peek(store, overdue);
    const isHoldingBack =
      filters.some((filter) => guest.leavesToOthers(filter)) ||
      dueTimes.some((time) => time !== null && time < guest.since);
    // A server has begun to listen by now, and has nothing to be told.
    if (!isHoldingBack || !guest.isActive) return;
    this.hasLoggedHoldingBack = true;
    reporter.logger.log(
      `This process listens on no port, so it may be a script. For its first ${formatDuration(GUEST_MS)} it takes ` +
        'nothing that is overdue or that another node can run. Set runTasks to true in a worker, and to false in a script',
    );
  }

  /** A guest leaves the leases that ended before its boot, as their recovery is overdue work too. */
  private get reapsAfter(): number {
    const { guest } = this.context;
    return guest.isActive ? guest.since : ALL_TIME;
  }

  private async reap(): Promise<void> {
    const now = this.context.clock.earliest();
    const lockedSince = await reapExpired(this.context, this.leases, now, this.reapsAfter);
    this.reapAgainAt = lockedSince === undefined ? Infinity : now + backoffMs(now - lockedSince);
    this.reapedUntil = now;
    await this.look([], now);
  }

  /** After an outage, the other nodes get the time of one renewal before their leases count as expired. */
  private untilReaping(): number {
    const { clock, settings } = this.context;
    return Math.max(
      clock.until(Math.min(this.expiry, this.reapAgainAt)),
      settings.lease / 3 - this.streak.ms,
    );
  }

  /** Learns when the next rows of these sources are due, and when the next lease ends. */
  private async look(sources: readonly Source[], after: number): Promise<void> {
    const { store, clock, catalog, settings } = this.context;
    const active = sources.flatMap((source) => {
      const filter = this.context.guest.narrow(source.filter());
      // Forgotten before the question is sent, so that news which arrives meanwhile is kept.
      if (after === ALL_TIME) source.dueAt = Infinity;
      if (filter === undefined) return [];
      const isHidable = after !== ALL_TIME && store.dialect.locksScannedRows;
      const starts = isHidable ? [after, after - settings.pollInterval] : [after];
      return starts.map((start) => ({ source, filter, after: start }));
    });
    const sentAt = performance.now();
    const { now, dueTimes, expiry } = await peek(store, {
      filters: active,
      handlers: [...catalog.handlers.keys()],
      expiryAfter: this.reapedUntil,
      withinMs: 2 * settings.pollInterval,
    });
    clock.observe(now, sentAt);
    this.streak.succeeded();
    this.expiry = expiry ?? Infinity;
    active.forEach(({ source }, index) => {
      const dueAt = dueTimes[index] ?? Infinity;
      // A claim that locked it in passing will not run it.
      const claimAt = dueAt > after ? dueAt : now + backoffMs(now - dueAt);
      source.dueAt = Math.min(source.dueAt, claimAt);
      if (source.dueAt > now) source.behindSince = Infinity;
    });
  }
}
