import { randomUUID } from 'node:crypto';
import { couldNotWait } from '../support/errors.js';
import { enclosingLock, runHolding, runWithoutLocks } from './context.js';
import { type LockLostError, LockTimeoutError, SHUT_DOWN } from './errors.js';
import { Handle } from './handle.js';
import { Hold } from './hold.js';
import { Lease } from './lease.js';
import { WaitQueues } from './wait-queues.js';
import type { LockClaim } from './lock-provider.js';
import type { LockStore } from './lock-store.js';
import type { HeldLock, LockHandle, TryLockResult } from './lock.js';
import type { LockDefaults, LockRequest, LockDurations } from './request.js';
import type { SqliteLeases } from './sqlite-leases.js';
import type { TransactionLocks } from './transaction-locks.js';
import type { Transactions } from './transactions.js';
import type { WaitLimits } from './wait-limits.js';

interface LockerSettings extends LockDefaults {
  /** Stored in each lock's owner, so that an operator can see which node holds it. */
  readonly nodeId: string;
  readonly warn: (message: string) => void;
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

/** The lock that someone else holds, and whether the call was able to wait for it. */
interface Refusal {
  readonly name: string;
  readonly couldWait: boolean;
}

const LABEL_LENGTH = 100;

/** Acquires named locks for one app. Until its first call, it has no timer and no connection. */
export class Locker {
  private readonly queues = new WaitQueues();
  /** The leases that were acquired inside a SQLite transaction, and so belong to no wait queue. */
  private readonly sqliteLeases = new Set<Lease>();
  private readonly label: string;

  constructor(
    private readonly store: LockStore,
    private readonly transactions: Transactions,
    readonly settings: LockerSettings,
  ) {
    this.label = settings.nodeId.replace(/[^\w.:@-]/g, '_').slice(0, LABEL_LENGTH);
  }

  async acquire(request: LockRequest): Promise<LockHandle> {
    return handleOrThrow(await this.acquireAll(request), request);
  }

  async withLock<T>(request: LockRequest, work: LockedWork<T>): Promise<T> {
    return this.run(handleOrThrow(await this.acquireAll(request), request), work, 'reject');
  }

  /** If the lock is lost during the work, `onLoss` decides whether to reject or only to log. */
  async tryWithLock<T>(
    request: LockRequest,
    work: LockedWork<T>,
    onLoss: 'reject' | 'warn' = 'reject',
  ): Promise<TryLockResult<T>> {
    const result = await this.acquireAll({ ...request, wait: 0 });
    if (!(result instanceof Handle)) return { acquired: false };
    return { acquired: true, value: await this.run(result, work, onLoss) };
  }

  /** Tells holders that their locks are lost. The locks are left to expire, as work may still run. */
  close(): Promise<void> {
    const closed = this.store.close();
    this.queues.failAll(SHUT_DOWN);
    for (const lease of this.sqliteLeases) lease.markLost(SHUT_DOWN);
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

  /** Acquires all of the requested locks, or none. */
  private async acquireAll(request: LockRequest): Promise<Handle | Refusal> {
    const { names, signal } = request;
    signal?.throwIfAborted();
    const transactions = this.transactions.current();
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
        if (hold === null) return { name, couldWait: !sqlite || enclosing.has(name) };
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
    const claim = (): LockClaim => ({ name, owner: `${this.label}/${randomUUID()}` });
    if (sqlite) {
      // This skips the wait queue, whose first waiter may be waiting for this very transaction.
      const lease = await sqlite.tryAcquire(claim(), durations);
      if (lease) this.sqliteLeases.add(lease);
      void lease?.ended.then(() => this.sqliteLeases.delete(lease));
      return lease;
    }
    const tryAcquire = (): Promise<Lease | null> =>
      Lease.tryAcquire(this.store, claim(), durations);
    const deadline = limits.deadline + (transactions[0]?.graceFor(name, request.wait) ?? 0);
    return runWithoutLocks(() => this.queues.join(name, { ...limits, deadline, tryAcquire }));
  }
}

function handleOrThrow(result: Handle | Refusal, { wait }: LockRequest): Handle {
  if (result instanceof Handle) return result;
  const error = new LockTimeoutError(result.name, result.couldWait ? wait : undefined);
  if (!result.couldWait && wait > 0) couldNotWait.add(error);
  throw error;
}

/** While a call waits for its later locks, it renews the earlier ones by at most `lockAtMostFor`. */
function whileWaiting({ lease, atMost, atLeast }: LockDurations): LockDurations {
  return { lease: Math.min(lease, atMost), atMost: Infinity, atLeast };
}
