import { checking, messageOf } from '../support/errors.js';
import { show } from '../support/show.js';

/** A lock's name or option was refused. No lock was acquired. */
export class InvalidLockError extends Error {
  override readonly name: string = 'InvalidLockError';
}

/** Another holder kept the lock for the whole of `wait`. The caller holds none of its locks. */
export class LockTimeoutError extends Error {
  override readonly name: string = 'LockTimeoutError';

  constructor(
    /** The name of the lock that someone else held. */
    readonly lockName: string,
    /** Undefined for a call inside a SQLite transaction, which cannot wait. */
    wait?: number,
  ) {
    const waited =
      wait === undefined
        ? ', who cannot release it while this transaction is open on SQLite'
        : `; waited ${wait} ms`;
    super(`Lock ${show(lockName)} is held by someone else${waited}`);
  }
}

/**
 * The holder can no longer prove that it holds the lock. The lock's signal aborts with this error,
 * and `withLock` and `tryWithLock` reject with it if the lock was lost during their work.
 */
export class LockLostError extends Error {
  override readonly name: string = 'LockLostError';
  /** The work's result, if `withLock` or `tryWithLock` ran the work to its end. */
  declare readonly value?: unknown;
  readonly #reason: string;

  constructor(
    /** The name of the lock that was lost. */
    readonly lockName: string,
    reason: string,
    options?: { cause?: unknown },
  ) {
    super(`Lock ${show(lockName)} is no longer held: ${reason}`, options);
    this.#reason = reason;
  }

  /** Returns a copy that carries one call's result. Nested calls share the original error. */
  withValue(value: unknown): LockLostError {
    const options = 'cause' in this ? { cause: this.cause } : undefined;
    return Object.assign(new LockLostError(this.lockName, this.#reason, options), { value });
  }
}

/** The store failed or did not reply, so nobody knows whether the lock is free. See `cause`. */
export class LockStoreError extends Error {
  override readonly name: string = 'LockStoreError';
}

/** `assertLocked()` was called outside a lock. */
export class NotLockedError extends Error {
  override readonly name: string = 'NotLockedError';
}

/** The reason with which calls fail and locks are lost once the shutdown has begun. */
export const SHUT_DOWN = 'the application has shut down';

export function storeFailure(name: string, cause: unknown): LockStoreError {
  return new LockStoreError(`Lock ${show(name)} failed: ${messageOf(cause)}`, { cause });
}

/** Returns the warning for a release that failed after the work was done. */
export function releaseWarning(error: unknown): string {
  return `${messageOf(error)}. Until it is released or expires, it stays taken`;
}

/** Runs a check, and rethrows its error as an `InvalidLockError` that starts with `subject`. */
export function checkingLock<T>(subject: string | (() => string), check: () => T): T {
  return checking(subject, check, InvalidLockError);
}

/** Like `checkingLock`, with the lock's name or names as the subject. */
export function checkingLockName<T>(names: unknown, check: () => T): T {
  return checkingLock(() => `Lock ${show(names)}`, check);
}
