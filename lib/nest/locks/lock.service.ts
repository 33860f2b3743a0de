import { Inject, Injectable } from '@nestjs/common';
import { enclosingLock, requireHeld } from '../../locks/context.js';
import { checkingLockName } from '../../locks/errors.js';
import type {
  HeldLock,
  LockHandle,
  LockOptions,
  TryLockOptions,
  TryLockResult,
} from '../../locks/lock.js';
import { Locker } from '../../locks/locker.js';
import { checkRequest, TRY_KEYS, WAIT_KEYS } from '../../locks/request.js';
import { checkFunction } from '../../support/validation.js';

/**
 * Named locks across the cluster. A lock renews itself while its holder lives. Several locks are
 * acquired in one fixed order, all or none. If the store fails, a call rejects with a `LockStoreError`.
 * In a `transactional` run or a `@Transactional()` method, a lock is held until the transaction ends.
 */
@Injectable()
export class LockService {
  constructor(@Inject(Locker) private readonly locker: Locker) {}

  /**
   * Runs `work` under the lock and returns its result, or rejects with a `LockTimeoutError` after
   * `wait`. If the lock was lost during `work`, it rejects with a `LockLostError` that has the result.
   * Inside `work`, calls for the same name share the lock, and parallel calls run one at a time.
   */
  async withLock<T>(
    names: string | readonly string[],
    work: (lock: HeldLock) => T | PromiseLike<T>,
    options?: LockOptions,
  ): Promise<T> {
    checkingLockName(names, () => checkFunction(work, 'the second argument'));
    const request = checkRequest(names, options, WAIT_KEYS, this.locker.settings);
    return this.locker.withLock(request, work);
  }

  /** Runs `work` as `withLock` does, if the lock is free now. */
  async tryWithLock<T>(
    names: string | readonly string[],
    work: (lock: HeldLock) => T | PromiseLike<T>,
    options?: TryLockOptions,
  ): Promise<TryLockResult<T>> {
    checkingLockName(names, () => checkFunction(work, 'the second argument'));
    const request = checkRequest(names, options, TRY_KEYS, this.locker.settings);
    return this.locker.tryWithLock(request, work);
  }

  /**
   * Acquires the lock for the caller to release, or rejects with a `LockTimeoutError` after `wait`.
   * The lock is not re-entrant: a second call for the same name waits like any other caller.
   */
  async acquire(names: string | readonly string[], options?: LockOptions): Promise<LockHandle> {
    return this.locker.acquire(checkRequest(names, options, WAIT_KEYS, this.locker.settings));
  }

  /** Like the function `assertLocked`, but considers only this app's locks. */
  assertLocked(name?: string): HeldLock {
    return requireHeld(enclosingLock(name, this.locker), name);
  }
}
