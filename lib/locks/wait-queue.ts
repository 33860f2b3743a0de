import { backoffMs } from '../support/backoff.js';
import { Sleeper } from '../support/sleeper.js';
import { startTimer } from '../support/timer.js';
import type { Lease } from './lease.js';
import { type WaitLimits, watchLimits } from './wait-limits.js';

/** One caller's request for one lock. */
interface WaitRequest extends WaitLimits {
  /** Asks the store once. Returns null if someone else holds the lock. */
  readonly tryAcquire: () => Promise<Lease | null>;
}

interface Waiter extends WaitRequest {
  readonly resolve: (lease: Lease | null) => void;
  readonly reject: (reason: unknown) => void;
}

const LONGEST_POLL_MS = 40;
/** After passing a lock among its own callers for this long, a process yields to other processes. */
const TIME_SLICE_MS = 500;
/** How long a process yields: enough for every other waiting process to poll once. */
const YIELD_MS = 60;

/**
 * The callers in this process that wait for one lock, in order of arrival. Only the first waiter
 * polls the store, and none does while a caller in this process holds the lock.
 */
export class WaitQueue {
  private readonly waiters = new Set<Waiter>();
  /** Waiters past their deadline. They still get the store's next reply, which may be an error. */
  private readonly overdue = new Set<Waiter>();
  private readonly sleeper = new Sleeper();
  private isServing = false;
  private lease?: Lease;
  /** True between two polls, after the store has replied that the lock is held. */
  private isHeldElsewhere = false;
  private sliceStartedAt = 0;
  private releasedAt = -Infinity;
  private cancelDiscard?: () => void;

  constructor(private readonly discard: () => void) {}

  /** Resolves with the lease, or with null if the lock is still held at the deadline. */
  join(request: WaitRequest): Promise<Lease | null> {
    this.cancelDiscard?.();
    let stopWatching: (() => void) | undefined;
    return new Promise<Lease | null>((resolve, reject) => {
      const waiter: Waiter = {
        ...request,
        resolve: (lease) => (this.remove(waiter), resolve(lease)),
        reject: (reason) => (this.remove(waiter), reject(reason)),
      };
      this.waiters.add(waiter);
      stopWatching = watchLimits(request, () => this.timeOut(waiter), waiter.reject);
      if (!this.isServing) void this.serve();
    }).finally(stopWatching);
  }

  /** Rejects every waiter. If the store still grants the lock, it is released at once. */
  rejectAll(error: unknown): void {
    for (const waiter of this.waiters) waiter.reject(error);
  }

  private get first(): Waiter | undefined {
    return this.waiters.values().next().value;
  }

  private async serve(): Promise<void> {
    this.isServing = true;
    let waitedMs = 0;
    for (let waiter = this.first; waiter; waiter = this.first) {
      const yieldMs = Math.min(this.yieldsUntil(), waiter.deadline) - performance.now();
      if (yieldMs > 0) {
        await this.sleeper.sleep(yieldMs, true);
        continue;
      }
      if (performance.now() >= this.releasedAt + YIELD_MS) this.sliceStartedAt = performance.now();
      // If the store fails, every waiter gets the error.
      const lease = await waiter.tryAcquire().catch((error: unknown) => this.rejectAll(error));
      if (lease === undefined) continue;
      if (lease === null) {
        this.refuseOverdue();
        this.releasedAt = -Infinity;
        if (this.waiters.size === 0) break;
        const pauseMs = backoffMs(waitedMs, LONGEST_POLL_MS);
        waitedMs += pauseMs;
        this.isHeldElsewhere = true;
        // The jitter keeps processes from polling in step.
        await this.sleeper.sleep(pauseMs * (0.5 + Math.random() / 2), true);
        this.isHeldElsewhere = false;
      } else {
        await this.grant(waiter, lease);
        waitedMs = 0;
      }
    }
    this.isServing = false;
    // An idle queue is kept briefly, so that calls in a loop share one time slice.
    this.cancelDiscard = startTimer(YIELD_MS, this.discard, false);
  }

  /** Passes the lease to the waiter, unless the waiter has left, and waits for the lease to end. */
  private async grant(waiter: Waiter, lease: Lease): Promise<void> {
    this.lease = lease;
    if (this.waiters.has(waiter)) {
      waiter.resolve(lease);
      this.refuseOverdue();
    } else {
      lease.release().catch(() => {});
    }
    await lease.ended;
    this.lease = undefined;
    this.releasedAt = performance.now();
  }

  /** A waiter is refused only when the lock is known to be held, never on a guess. */
  private timeOut(waiter: Waiter): void {
    if (this.isHeldElsewhere || this.lease?.isHeld) waiter.resolve(null);
    else this.overdue.add(waiter);
  }

  private refuseOverdue(): void {
    for (const waiter of this.overdue) waiter.resolve(null);
  }

  private remove(waiter: Waiter): void {
    this.waiters.delete(waiter);
    this.overdue.delete(waiter);
    if (this.waiters.size > 0) return;
    this.isHeldElsewhere = false;
    this.sleeper.wake();
  }

  private yieldsUntil(): number {
    return this.releasedAt - this.sliceStartedAt >= TIME_SLICE_MS ? this.releasedAt + YIELD_MS : 0;
  }
}
