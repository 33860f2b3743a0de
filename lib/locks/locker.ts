import { randomUUID } from 'node:crypto';
import { couldNotWait } from '../support/errors.js';
import { enclosingLock, runHolding, runOutside } from './context.js';
import { type LockLostError, LockTimeoutError, SHUT_DOWN } from './errors.js';
import { Handle } from './handle.js';
import { Hold } from './hold.js';
import { Lease } from './lease.js';
import { Lines } from './lines.js';
import type { LockClaim } from './lock-provider.js';
import type { LockStore } from './lock-store.js';
import type { HeldLock, LockHandle, TryLockResult } from './lock.js';
import type { LockDefaults, LockRequest, Terms } from './request.js';
import type { SqliteGrants } from './sqlite-grants.js';
import type { TransactionLocks } from './transaction-locks.js';
import type { Transactions } from './transactions.js';
import type { WaitLimits } from './turns.js';

export interface LockerSettings extends LockDefaults {
  /** Shown in the store beside each lock, for people. */
  readonly nodeId: string;
  readonly warn: (message: string) => void;
}

/** The work that is done under a lock. */
export type LockedWork<T> = (lock: HeldLock) => T | PromiseLike<T>;

/** One call that is taking its names. */
interface Call {
  readonly request: LockRequest;
  readonly limits: WaitLimits;
  /** Outermost first. */
  readonly transactions: readonly TransactionLocks[];
  readonly sqlite?: SqliteGrants;
  /** The holds around the caller, of the names that it asks for. */
  readonly enclosing: ReadonlyMap<string, Hold>;
}

/** The name that someone else holds, and whether the call was free to wait for it. */
interface Refusal {
  readonly name: string;
  readonly couldWait: boolean;
}

const LABEL_LENGTH = 100;

/** Takes named locks for one app. Idle, it has no timer and has not touched its store. */
export class Locker {
  private readonly lines = new Lines();
  /** Those taken inside a transaction on SQLite, of which no line knows. */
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
    return granted(await this.take(request), request);
  }

  async withLock<T>(request: LockRequest, work: LockedWork<T>): Promise<T> {
    return this.run(granted(await this.take(request), request), work, 'reject');
  }

  /** `onLoss` says what becomes of a result whose lock was lost during the work. */
  async tryWithLock<T>(
    request: LockRequest,
    work: LockedWork<T>,
    onLoss: 'reject' | 'warn' = 'reject',
  ): Promise<TryLockResult<T>> {
    const taken = await this.take({ ...request, wait: 0 });
    if (!(taken instanceof Handle)) return { acquired: false };
    return { acquired: true, value: await this.run(taken, work, onLoss) };
  }

  /** Holders may still be at work, so their locks are not released: they are told, and it expires. */
  close(): Promise<void> {
    const closed = this.store.close();
    this.lines.abandon(SHUT_DOWN);
    for (const lease of this.sqliteLeases) lease.lose(SHUT_DOWN);
    return closed;
  }

  private async run<T>(handle: Handle, work: LockedWork<T>, onLoss: 'reject' | 'warn'): Promise<T> {
    let value: T;
    try {
      // Awaited inside, for a thenable that starts its work only then.
      value = await runHolding(this, handle, async () => await work(handle));
    } catch (error) {
      this.warnOf(await handle.finish());
      throw error;
    }
    const loss = await handle.finish();
    if (loss && onLoss === 'reject') throw loss.withValue(value);
    this.warnOf(loss);
    return value;
  }

  private warnOf(loss: LockLostError | undefined): void {
    if (loss === undefined) return;
    this.settings.warn(
      `${loss.message}. Its holder was still at work, so another may have worked beside it`,
    );
  }

  /** Gives all the names, or none. */
  private async take(request: LockRequest): Promise<Handle | Refusal> {
    const { names, signal } = request;
    signal?.throwIfAborted();
    const transactions = this.transactions.current();
    const sqlite = transactions.find((transaction) => transaction.sqlite)?.sqlite;
    const handle = new Handle(this.settings.lease, this.settings.warn);
    const limits = {
      deadline: performance.now() + request.wait,
      signals: signal ? [signal, handle.signal] : [handle.signal],
    };
    // Before any wait, as the caller may return meanwhile and its lock would go with it.
    const enclosing = new Map<string, Hold>();
    for (const name of names) {
      const outer = enclosingLock(name, this)?.holdOf(name);
      if (outer === undefined) continue;
      enclosing.set(name, outer.retain());
      handle.watch(outer.lease);
    }
    let complete = false;
    try {
      this.store.checkRunning(names[0]!);
      await (sqlite?.store ?? this.store).prepare(names);
      for (const name of names) {
        const hold = await this.takeHold(name, {
          request,
          limits,
          transactions,
          sqlite,
          enclosing,
        });
        if (hold === null) return { name, couldWait: !sqlite || enclosing.has(name) };
        handle.add(hold);
      }
      handle.signal.throwIfAborted();
      // A nested call keeps nothing for lockAtLeastFor, not even from its own transaction.
      const termsOf = (name: string): Terms =>
        enclosing.has(name) ? { ...request, atLeast: 0 } : request;
      await Promise.all(names.map((name) => handle.holdOf(name)!.begin(termsOf(name))));
      complete = true;
      return handle;
    } finally {
      if (!complete) await handle.release().catch(() => {});
      await Promise.allSettled(Array.from(enclosing.values(), (outer) => outer.release()));
    }
  }

  /** Gets one name from the enclosing call or else the store, through the caller's transactions. */
  private takeHold(name: string, call: Call): Promise<Hold | null> {
    const { limits, transactions } = call;
    const outer = call.enclosing.get(name);
    const take = async (): Promise<Hold | null> => {
      if (outer) return outer.nest(limits);
      const lease = await this.takeLease(name, call);
      return lease && new Hold(lease);
    };
    // Those around the enclosing call keep the name already.
    const keeping = transactions.findIndex((transaction) => transaction === outer?.transaction);
    return transactions
      .slice(keeping + 1)
      .reduce((source, transaction) => () => transaction.take(name, limits, source), take)();
  }

  private async takeLease(name: string, call: Call): Promise<Lease | null> {
    const { request, limits, transactions, sqlite } = call;
    const terms = name === request.names.at(-1) ? request : whileWaiting(request);
    const claim = (): LockClaim => ({ name, owner: `${this.label}/${randomUUID()}` });
    if (sqlite) {
      // Not in line, whose first waiter may be waiting for this very transaction.
      const lease = await sqlite.take(claim(), terms);
      if (lease) this.sqliteLeases.add(lease);
      void lease?.ended.then(() => this.sqliteLeases.delete(lease));
      return lease;
    }
    const take = (): Promise<Lease | null> => Lease.take(this.store, claim(), terms);
    const deadline = limits.deadline + (transactions[0]?.graceFor(name, request.wait) ?? 0);
    return runOutside(() => this.lines.join(name, { ...limits, deadline, take }));
  }
}

function granted(taken: Handle | Refusal, { wait }: LockRequest): Handle {
  if (taken instanceof Handle) return taken;
  const error = new LockTimeoutError(taken.name, taken.couldWait ? wait : undefined);
  if (!taken.couldWait && wait > 0) couldNotWait.add(error);
  throw error;
}

/** A name is renewed while later ones are waited for, in steps that `lockAtMostFor` can still end. */
function whileWaiting({ lease, atMost, atLeast }: Terms): Terms {
  return { lease: Math.min(lease, atMost), atMost: Infinity, atLeast };
}
