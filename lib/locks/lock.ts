import type { Duration } from '../time/duration.js';

/** How a lock is held. */
export interface TryLockOptions {
  /** After this long the lock is lost, even if its holder is still working. Default: no limit. */
  lockAtMostFor?: Duration;
  /** A lock that is released sooner stays taken until this long after its grant. Default 0. */
  lockAtLeastFor?: Duration;
}

/** How a lock is waited for, and held. */
export interface LockOptions extends TryLockOptions {
  /** How long to wait for other holders: 0 tries once, `Infinity` never times out. Default `locks.wait`. */
  wait?: Duration;
  /** Ends the wait, which then rejects with the signal's reason. It does not release a lock. */
  signal?: AbortSignal;
}

/** One or several locks, as their holder sees them. */
export interface HeldLock {
  /** The names of the locks, in the order in which they are acquired. */
  readonly names: readonly string[];
  /** Aborts with a `LockLostError` when a lock is lost, before anyone else can acquire that lock. */
  readonly signal: AbortSignal;
  /** Grows with every grant, so a system can refuse a stale holder. For several locks, the highest. */
  readonly fencingToken: number;
  /** Returns the fencing token of one of the locks. */
  fencingTokenOf(name: string): number;
  /**
   * Keeps the lock for at least this long from now, even past `lockAtMostFor` or through work that
   * blocks the event loop. Default: one `lease`. Rejects with a `LockLostError` if it is too late.
   */
  extend(duration?: Duration): Promise<void>;
}

/** A lock that its holder releases, by `release()` or `await using`. */
export interface LockHandle extends HeldLock {
  /**
   * Releases the lock. Resolves false if it had been lost, and then leaves a new holder's lock alone.
   * Rejects with a `LockStoreError` if the store fails. A second call changes nothing. A lock that was
   * acquired inside a transaction stays held until the transaction has ended.
   */
  release(): Promise<boolean>;
  /** Releases the lock. Rejects with a `LockLostError` if it was lost. A store's failure is logged. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** Whether `tryWithLock` acquired the lock and, if so, what the work returned. */
export type TryLockResult<T> =
  | { readonly acquired: true; readonly value: T }
  | { readonly acquired: false; readonly value?: undefined };
