import type { QueryRunner } from 'typeorm';
import { Semaphore } from '../support/semaphore.js';
import { startTimer } from '../support/timer.js';
import { releaseWarning } from './errors.js';
import { Hold } from './hold.js';
import type { Lease } from './lease.js';
import type { LockDurations } from './request.js';
import type { SqliteLeases } from './sqlite-leases.js';
import { lockMutex, type WaitLimits } from './wait-limits.js';

/** The events of a transaction that locks depend on. */
export type TransactionWatcher = Pick<TransactionLocks, 'beforeCommit' | 'afterEnd'>;

/** An app's transaction that a lock's caller is inside. */
export interface OpenTransaction {
  /** Identifies the transaction: all callers inside it get the same runner. */
  readonly runner: QueryRunner;
  watch(watcher: TransactionWatcher): void;
}

const LONGEST_GRACE_MS = 1000;
/** 2 ms because the store rounds its times to milliseconds, and 2 ms because a timer may fire early. */
const KEEP_MARGIN_MS = 4;

/**
 * The locks of one open transaction. Each lock is kept until the transaction has ended, or the next
 * holder would read rows from before the commit. The transaction's own calls use a lock one at a time.
 */
export class TransactionLocks {
  isOpen = true;
  private readonly mutexes = new Map<string, Semaphore>();
  private readonly kept = new Map<string, Hold>();
  /** Every lease under which the transaction has worked. */
  private readonly leases = new Set<Lease>();
  /** The kept name that sorts last. */
  private lastName?: string;

  constructor(
    private readonly warn: (message: string) => void,
    /** Set if the transaction occupies the only connection to the lock table. */
    readonly sqlite?: SqliteLeases,
  ) {}

  /** Returns a hold for one call, or null on a timeout. `acquireNew` gets a lock that is not kept yet. */
  async acquire(
    name: string,
    limits: WaitLimits,
    acquireNew: () => Promise<Hold | null>,
  ): Promise<Hold | null> {
    const mutex = this.mutexes.get(name) ?? new Semaphore(1);
    this.mutexes.set(name, mutex);
    const unlock = await lockMutex(mutex, limits);
    if (unlock === null) return null;
    let shared: Hold | null = null;
    try {
      shared = this.kept.get(name)?.retain() ?? (await acquireNew());
      return shared && this.holdForCall(shared, unlock);
    } finally {
      if (shared === null) unlock();
    }
  }

  /**
   * Returns how much longer than `wait` to wait for a lock. Two deadlocked transactions would both
   * time out at once, so the transaction that asks in sorted order waits longer, and can go on.
   */
  graceFor(name: string, wait: number): number {
    const isInOrder = this.lastName !== undefined && this.lastName < name;
    return isInOrder ? Math.min(wait / 2, LONGEST_GRACE_MS) : 0;
  }

  /** Throws a `LockLostError` if a lock has been lost, which keeps the transaction from committing. */
  beforeCommit(): void {
    for (const lease of this.leases) {
      const loss = lease.detectLoss();
      if (loss) throw loss;
    }
  }

  /** Releases the kept locks. Called once, after the commit or rollback. Never rejects. */
  async afterEnd(isCommitted: boolean): Promise<void> {
    this.isOpen = false;
    const releases = Array.from(this.kept.values(), (hold) => hold.release());
    this.kept.clear();
    if (this.sqlite) releases.push(this.sqlite.end(isCommitted));
    const warn = (error: unknown): void => this.warn(releaseWarning(error));
    await Promise.all(releases.map((release) => release.catch(warn)));
  }

  private holdForCall(shared: Hold, unlock: () => void): Hold {
    const { lease } = shared;
    let keepUntil = 0;
    const startLimits = async (durations: LockDurations): Promise<void> => {
      this.keep(shared);
      await shared.startLimits(durations);
      keepUntil = performance.now() + durations.atLeast;
    };
    const release = async (): Promise<void> => {
      const isKept = this.kept.has(lease.name);
      const keepFor = keepUntil - performance.now();
      const releasing = shared.release();
      // The next call need not wait for the store, which gets the release before that call's request.
      if (keepFor <= 0) unlock();
      await releasing.finally(() => {
        // `lockAtLeastFor` blocks the transaction's own next call, as it blocks any other caller.
        if (keepFor > 0) startTimer(keepFor + KEEP_MARGIN_MS, unlock, false);
      });
      // A release would reveal a lock that the store has lost. A kept lock needs its own check.
      // On SQLite that check would wait for this transaction, whose write lock keeps all others out anyway.
      if (isKept && !this.sqlite) await lease.verify();
    };
    return new Hold(lease, { startLimits, release }, this);
  }

  private keep(hold: Hold): void {
    const { lease } = hold;
    if (!this.isOpen) return;
    this.leases.add(lease);
    if (this.kept.has(lease.name) || this.sqlite?.leases.has(lease)) return;
    this.kept.set(lease.name, hold.retain());
    if (this.lastName === undefined || this.lastName < lease.name) this.lastName = lease.name;
  }
}
