import { Alarm } from './alarm.js';
import { Hold } from './hold.js';
import type { Lease } from './lease.js';
import type { Terms } from './request.js';
import type { SqliteGrants } from './sqlite-grants.js';
import { Turns, type WaitLimits } from './turns.js';

const LONGEST_GRACE_MS = 1000;
/** The store rounds its times to whole milliseconds. */
const ROUNDING_MS = 2;

/**
 * The locks of one open transaction. Each is kept until the transaction has ended, or the next holder
 * would read rows from before the commit. The transaction's own calls for a name share it in turn.
 */
export class TransactionLocks {
  private readonly turns = new Map<string, Turns>();
  private readonly kept = new Map<string, Hold>();
  /** Every lease under which the transaction has worked. */
  private readonly leases = new Set<Lease>();
  /** Of the kept names, the one that comes last in their order. */
  private lastName?: string;
  private isOpen = true;

  constructor(
    /** Set where the transaction occupies the only connection to the lock table. */
    readonly sqlite?: SqliteGrants,
  ) {}

  /** A hold for one call, or null if the name stays held. `takeHold` gets one that is not kept yet. */
  async take(
    name: string,
    limits: WaitLimits,
    takeHold: () => Promise<Hold | null>,
  ): Promise<Hold | null> {
    const turns = this.turns.get(name) ?? new Turns();
    this.turns.set(name, turns);
    if (!(await turns.take(limits))) return null;
    let shared: Hold | null = null;
    try {
      shared = this.kept.get(name)?.retain() ?? (await takeHold());
      return shared && this.lend(shared, turns);
    } finally {
      if (shared === null) turns.end();
    }
  }

  /**
   * How much longer than `wait` to wait for a name. Two transactions that each keep the name which
   * the other wants would both give up at once. The one that asks in the names' order waits longer.
   */
  graceFor(name: string, wait: number): number {
    const isInOrder = this.lastName !== undefined && this.lastName < name;
    return isInOrder ? Math.min(wait / 2, LONGEST_GRACE_MS) : 0;
  }

  /** Throws the `LockLostError` of a lock that has been lost. */
  checkHeld(): void {
    for (const lease of this.leases) {
      const loss = lease.check();
      if (loss) throw loss;
    }
  }

  /** Gives back what was kept. `onFailure` gets each release that failed. */
  async end(isCommitted: boolean, onFailure: (error: unknown) => void): Promise<void> {
    this.isOpen = false;
    const releases = Array.from(this.kept.values(), (hold) => hold.release());
    this.kept.clear();
    if (this.sqlite) releases.push(this.sqlite.end(isCommitted));
    await Promise.all(releases.map((release) => release.catch(onFailure)));
  }

  private lend(shared: Hold, turns: Turns): Hold {
    const { lease } = shared;
    let keepUntil = 0;
    const begin = async (terms: Terms): Promise<void> => {
      this.keep(shared);
      await shared.begin(terms);
      keepUntil = performance.now() + terms.atLeast;
    };
    const release = async (): Promise<void> => {
      const isKept = this.kept.has(lease.name);
      const keepFor = keepUntil - performance.now();
      try {
        await shared.release();
      } finally {
        // lockAtLeastFor keeps the transaction's next call out, as it does anyone's.
        if (keepFor > 0)
          new Alarm(() => turns.end()).set(performance.now() + keepFor + ROUNDING_MS);
        else turns.end();
      }
      // Outside a transaction, it is the release that finds out whether the store still had the lock.
      if (isKept) await lease.verify();
    };
    return new Hold(lease, { begin, release }, this);
  }

  private keep(hold: Hold): void {
    const { lease } = hold;
    if (!this.isOpen) return;
    this.leases.add(lease);
    if (this.kept.has(lease.name) || this.sqlite?.hasGranted(lease)) return;
    this.kept.set(lease.name, hold.retain());
    if (this.lastName === undefined || this.lastName < lease.name) this.lastName = lease.name;
  }
}
