import type { Duration } from '../time/duration.js';

/** How a lock is held. */
export interface TryLockOptions {
  /** Renewal stops here, and the lock is lost even if its holder still works. Default: no limit. */
  lockAtMostFor?: Duration;
  /** A lock that is released sooner stays taken until this long after its grant. Default 0. */
  lockAtLeastFor?: Duration;
}

/** How a lock is waited for, and held. */
export interface LockOptions extends TryLockOptions {
  /** How long to wait for other holders; 0 asks once, `Infinity` has no end. Default `locks.wait`. */
  wait?: Duration;
  /** Ends the wait, which then rejects with the signal's reason. It does not release a lock. */
  signal?: AbortSignal;
}

/** One or several locks, as their holder sees them. */
export interface HeldLock {
  /** The names, in the order in which they are taken. */
  readonly names: readonly string[];
  /** Aborts with a `LockLostError` when a name is lost, before anyone else can be granted it. */
  readonly signal: AbortSignal;
  /** Grows with every grant, so another system can refuse a stale holder. Of several, the highest. */
  readonly fencingToken: number;
  /** The fencing token of one of the names. */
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
   * Resolves false if the lock had been lost; a successor's is left alone. Rejects with a
   * `LockStoreError` if the store fails. A second call changes nothing. A lock that was taken inside
   * a transaction stays held until that has ended.
   */
  release(): Promise<boolean>;
  /** Releases. Rejects with a `LockLostError` if the lock was lost; a failure of the store is logged. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** What `tryWithLock` did. */
export type TryLockResult<T> =
  | { readonly acquired: true; readonly value: T }
  | { readonly acquired: false; readonly value?: undefined };
