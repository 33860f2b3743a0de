import { Semaphore } from '../support/semaphore.js';
import type { Lease } from './lease.js';
import type { LockDurations } from './request.js';
import { lockMutex, type WaitLimits } from './wait-limits.js';

/** Where a hold got its lock: from the store, an enclosing call or a transaction. */
type HoldSource = Pick<Lease, 'startLimits' | 'release'>;

/**
 * One call's reference to a lease, which makes locks re-entrant. Nested calls run one at a time. The
 * hold ends only after the last of them, so a call that was not awaited still keeps the lock.
 */
export class Hold {
  private readonly nestedCalls = new Semaphore(1);
  private references = 1;

  constructor(
    readonly lease: Lease,
    private readonly source: HoldSource = lease,
    /** The transaction in which the call was made. */
    readonly transaction?: object,
  ) {}

  startLimits(durations: LockDurations): Promise<void> {
    return this.source.startLimits(durations);
  }

  /** Adds a reference, which needs a `release` of its own. */
  retain(): this {
    this.references++;
    return this;
  }

  async release(): Promise<void> {
    if (--this.references === 0) await this.source.release();
  }

  /** Returns a hold for a nested call, or null if another nested call still runs at the deadline. */
  async nest(limits: WaitLimits): Promise<Hold | null> {
    const unlock = await lockMutex(this.nestedCalls, limits);
    if (unlock === null) return null;
    this.retain();
    const source: HoldSource = {
      // Only the outermost call's time limits apply.
      startLimits: async () => {},
      release: () => (unlock(), this.release()),
    };
    return new Hold(this.lease, source, this.transaction);
  }
}
