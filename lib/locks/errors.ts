import { messageOf } from '../support/errors.js';
import { show } from '../support/show.js';

/** A lock's name or option was refused. Nothing was taken. */
export class InvalidLockError extends Error {
  override readonly name: string = 'InvalidLockError';
}

/** Another holder kept the lock for the whole of `wait`. None of the names asked for is held. */
export class LockTimeoutError extends Error {
  override readonly name: string = 'LockTimeoutError';

  constructor(
    /** The name that was held. */
    readonly lockName: string,
    /** Left out by a call inside a transaction on SQLite, which cannot wait. */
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
 * The holder can no longer prove that it holds the lock. It is the reason of the lock's signal, and
 * what `withLock` and `tryWithLock` reject with when their work has ended without the lock.
 */
export class LockLostError extends Error {
  override readonly name: string = 'LockLostError';
  /** The work's result, where `withLock` or `tryWithLock` ran it to its end. */
  declare readonly value?: unknown;
  readonly #why: string;

  constructor(
    /** The name that was lost. */
    readonly lockName: string,
    why: string,
    options?: { cause?: unknown },
  ) {
    super(`Lock ${show(lockName)} is no longer held: ${why}`, options);
    this.#why = why;
  }

  /** The same loss with the result of one call's work, as nested calls share a loss. */
  withValue(value: unknown): LockLostError {
    const options = 'cause' in this ? { cause: this.cause } : undefined;
    return Object.assign(new LockLostError(this.lockName, this.#why, options), { value });
  }
}

/** The store failed or gave no reply, so nobody knows whether the lock is free. See `cause`. */
export class LockStoreError extends Error {
  override readonly name: string = 'LockStoreError';
}

/** `assertLocked()` was called outside a lock. */
export class NotLockedError extends Error {
  override readonly name: string = 'NotLockedError';
}

/** Why everything fails from the start of a shutdown. */
export const SHUT_DOWN = 'the application has shut down';

export function storeFailure(name: string, cause: unknown): LockStoreError {
  return new LockStoreError(`Lock ${show(name)} failed: ${messageOf(cause)}`, { cause });
}

/** The warning for a release that failed after the work was done. */
export function unreleased(error: unknown): string {
  return `${messageOf(error)}. Until it is released or expires, it stays taken`;
}

/** Runs a check, and puts its subject in front of what it throws. */
export function checkingLock<T>(subject: () => string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw new InvalidLockError(`${subject()}: ${messageOf(error)}`);
  }
}
