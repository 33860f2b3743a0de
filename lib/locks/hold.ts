import type { Lease } from './lease.js';
import type { Terms } from './request.js';
import { Turns, type WaitLimits } from './turns.js';

/** Where a hold has its name from: the store, an enclosing call or a transaction. */
export interface HoldSource {
  /** Called once the caller has all its names, with its time limits. */
  begin(terms: Terms): Promise<void>;
  /** Gives the name back. */
  release(): Promise<void>;
}

/**
 * One call's share of a lease. The calls below it take turns, and it ends only after the last of
 * them, so one that was not awaited still keeps everyone else out.
 */
export class Hold {
  private readonly turns = new Turns();
  private users = 1;

  constructor(
    readonly lease: Lease,
    private readonly source: HoldSource = lease,
    /** The transaction in which the call was made. */
    readonly transaction?: object,
  ) {}

  begin(terms: Terms): Promise<void> {
    return this.source.begin(terms);
  }

  /** Keeps the hold from ending until a further `release`. */
  retain(): this {
    this.users++;
    return this;
  }

  async release(): Promise<void> {
    if (--this.users === 0) await this.source.release();
  }

  /** A hold for a call below this one, or null if its turn has not come by the deadline. */
  async nest(limits: WaitLimits): Promise<Hold | null> {
    if (!(await this.turns.take(limits))) return null;
    this.retain();
    const source: HoldSource = {
      // The time limits are those of the outermost call.
      begin: async () => {},
      release: () => (this.turns.end(), this.release()),
    };
    return new Hold(this.lease, source, this.transaction);
  }
}
