import { randomUUID } from 'node:crypto';
import type { QueryRunner } from 'typeorm';
import { couldNotWait } from '../support/errors.js';
import { enclosingLock, runHolding, runWithoutLocks } from './context.js';
import { type LockLostError, LockTimeoutError, SHUT_DOWN, storeFailure } from './errors.js';
import { Handle } from './handle.js';
import { Hold } from './hold.js';
import { Lease } from './lease.js';
import type { LockStore } from './lock-store.js';
import type { HeldLock, TryLockResult } from './lock.js';
import type { LockDurations, LockRequest, LockSettings } from './request.js';
import type { SqliteLeases } from './sqlite-leases.js';
import { type OpenTransaction, TransactionLocks } from './transaction-locks.js';
import type { WaitLimits } from './wait-limits.js';
import { WaitQueue } from './wait-queue.js';

interface LockerSettings extends LockSettings {
  /** Stored in each lock's owner, so that an operator can see which node holds it. */
  readonly nodeId: string;
  readonly warn: (message: string) => void;
  readonly openTransactions?: () => readonly OpenTransaction[];
  /** Lets locks join a transaction, if that transaction occupies the store's only connection. */
  readonly joinSqlite?: (runner: QueryRunner) => SqliteLeases | undefined;
}

/** The work that is done under a lock. */
type LockedWork<T> = (lock: HeldLock) => T | PromiseLike<T>;

/** One call that is acquiring its locks. */
interface Call {
  readonly request: LockRequest;
  readonly limits: WaitLimits;
  /** Outermost first. */
  readonly transactions: readonly TransactionLocks[];
  readonly sqlite?: SqliteLeases;
  /** The holds that enclosing calls already have on the requested locks. */
  readonly enclosing: ReadonlyMap<string, Hold>;
}

const LABEL_LENGTH = 100;

/** Acquires named locks for one app. Until its first call, it has no timer and no connection. */
export class Locker {
  /** The wait queue of each lock that is in use in this process. */
  private readonly queues = new Map<string, WaitQueue>();
  /** The leases that are neither released nor lost. */
  private readonly leases = new Set<Lease>();
  private readonly transactions = new WeakMap<QueryRunner, TransactionLocks>();
  private readonly label: string;

  constructor(
    private readonly store: LockStore,
    readonly settings: LockerSettings,
  ) {
    this.label = settings.nodeId.replace(/[^\w.:@-]/g, '_').slice(0, LABEL_LENGTH);
  }

  async acquire(request: LockRequest): Promise<Handle> {
    const result = await this.acquireAll(request);
    if (result instanceof LockTimeoutError) throw result;
    return result;
  }

  async withLock<T>(request: LockRequest, work: LockedWork<T>): Promise<T> {
    return this.run(await this.acquire(request), work, 'reject');
  }

  /** If the lock is lost during the work, `onLoss` decides whether to reject or only to log. */
  async tryWithLock<T>(
    request: LockRequest,
    work: LockedWork<T>,
    onLoss: 'reject' | 'warn' = 'reject',
  ): Promise<TryLockResult<T>> {
    const result = await this.acquireAll({ ...request, wait: 0 });
    if (result instanceof LockTimeoutError) return { acquired: false };
    return { acquired: true, value: await this.run(result, work, onLoss) };
  }

  /** Tells holders that their locks are lost. The locks are left to expire, as work may still run. */
  close(): Promise<void> {
    const closed = this.store.close();
    // Waiters fail first, so that a caller with only some of its locks gets a `LockStoreError`.
    const cause = new Error(SHUT_DOWN);
    for (const [name, queue] of this.queues) queue.rejectAll(storeFailure(name, cause));
    for (const lease of this.leases) lease.markLost(SHUT_DOWN);
    return closed;
  }

  private async run<T>(handle: Handle, work: LockedWork<T>, onLoss: 'reject' | 'warn'): Promise<T> {
    let value: T;
    try {
      // The await is inside the lock's context, because a thenable may start its work only then.
      value = await runHolding(this, handle, async () => await work(handle));
    } catch (error) {
      this.warnOfLoss(await handle.finish());
      throw error;
    }
    const loss = await handle.finish();
    if (loss && onLoss === 'reject') throw loss.withValue(value);
    this.warnOfLoss(loss);
    return value;
  }

  private warnOfLoss(loss: LockLostError | undefined): void {
    if (loss === undefined) return;
    this.settings.warn(
      `${loss.message}. Its holder was still at work, so another may have worked beside it`,
    );
  }

  /** Acquires all of the requested locks, or none. Returns the error if someone else holds one. */
  private async acquireAll(request: LockRequest): Promise<Handle | LockTimeoutError> {
    const { names, signal } = request;
    signal?.throwIfAborted();
    const transactions = this.currentTransactions();
    const sqlite = transactions.find((transaction) => transaction.sqlite)?.sqlite;
    const handle = new Handle(this.settings.lease, this.settings.warn);
    const limits = {
      deadline: performance.now() + request.wait,
      signals: signal ? [signal, handle.signal] : [handle.signal],
    };
    // Retained before any await, because the enclosing call may return and release meanwhile.
    const enclosing = new Map<string, Hold>();
    for (const name of names) {
      const outer = enclosingLock(name, this)?.holdOf(name);
      if (outer === undefined) continue;
      enclosing.set(name, outer.retain());
      handle.watch(outer.lease);
    }
    let hasAll = false;
    try {
      this.store.checkRunning(names[0]!);
      await (sqlite?.store ?? this.store).prepare(names);
      const call = { request, limits, transactions, sqlite, enclosing };
      for (const name of names) {
        const hold = await this.acquireHold(name, call);
        if (hold === null) return timeoutError(name, call);
        handle.add(hold);
      }
      handle.signal.throwIfAborted();
      // A nested call's `lockAtLeastFor` is ignored, even for later calls in its own transaction.
      const durationsOf = (name: string): LockDurations =>
        enclosing.has(name) ? { ...request, atLeast: 0 } : request;
      await Promise.all(names.map((name) => handle.holdOf(name)!.startLimits(durationsOf(name))));
      hasAll = true;
      return handle;
    } finally {
      if (!hasAll) await handle.release().catch(() => {});
      await Promise.allSettled(Array.from(enclosing.values(), (outer) => outer.release()));
    }
  }

  /** Returns the locks of each transaction that the caller is inside, outermost first. */
  private currentTransactions(): TransactionLocks[] {
    const { openTransactions, joinSqlite, warn } = this.settings;
    return (openTransactions?.() ?? []).map((transaction) => {
      const known = this.transactions.get(transaction.runner);
      if (known?.isOpen) return known;
      const locks = new TransactionLocks(warn, joinSqlite?.(transaction.runner));
      this.transactions.set(transaction.runner, locks);
      transaction.watch(locks);
      return locks;
    });
  }

  /** Gets one lock from the enclosing call or else the store, through the caller's transactions. */
  private acquireHold(name: string, call: Call): Promise<Hold | null> {
    const { limits, transactions } = call;
    const outer = call.enclosing.get(name);
    const acquire = async (): Promise<Hold | null> => {
      if (outer) return outer.nest(limits);
      const lease = await this.acquireLease(name, call);
      return lease && new Hold(lease);
    };
    // The transactions around the enclosing call already keep the lock, so they are skipped.
    const keeping = transactions.findIndex((transaction) => transaction === outer?.transaction);
    return transactions
      .slice(keeping + 1)
      .reduce((source, transaction) => () => transaction.acquire(name, limits, source), acquire)();
  }

  private async acquireLease(name: string, call: Call): Promise<Lease | null> {
    const { request, limits, transactions, sqlite } = call;
    const durations = name === request.names.at(-1) ? request : whileWaiting(request);
    const tryAcquire = async (): Promise<Lease | null> => {
      const claim = { name, owner: `${this.label}/${randomUUID()}` };
      const lease = await Lease.tryAcquire(sqlite?.store ?? this.store, claim, durations);
      if (lease === null) return null;
      sqlite?.leases.add(lease);
      this.leases.add(lease);
      void lease.ended.then(() => this.leases.delete(lease));
      return lease;
    };
    // A SQLite transaction asks once. Waiting would only stall the database: no holder can release
    // meanwhile, and the queue's first waiter may be waiting for this very transaction.
    if (sqlite) return tryAcquire();
    for (const signal of limits.signals) signal.throwIfAborted();
    const queue = this.queues.get(name) ?? new WaitQueue(() => this.queues.delete(name));
    this.queues.set(name, queue);
    const deadline = limits.deadline + (transactions[0]?.graceFor(name, request.wait) ?? 0);
    return runWithoutLocks(() => queue.join({ ...limits, deadline, tryAcquire }));
  }
}

function timeoutError(name: string, { request, sqlite, enclosing }: Call): LockTimeoutError {
  const couldWait = !sqlite || enclosing.has(name);
  const error = new LockTimeoutError(name, couldWait ? request.wait : undefined);
  if (!couldWait && request.wait > 0) couldNotWait.add(error);
  return error;
}

/** While a call waits for its later locks, it renews the earlier ones by at most `lockAtMostFor`. */
function whileWaiting({ lease, atMost, atLeast }: LockDurations): LockDurations {
  return { lease: Math.min(lease, atMost), atMost: Infinity, atLeast };
}
