import type { LockerHost, LockerOptions } from '../../locks/setup/create-locker.js';
import type { Duration } from '../../time/duration.js';

/** The module's `locks` option. */
export interface LockModuleOptions extends LockerOptions {
  /**
   * The `lockAtMostFor` of each `@SchedulerLock` that sets none. If neither is set, the lock is
   * renewed until the call ends.
   */
  defaultLockAtMostFor?: Duration;
  /** The `lockAtLeastFor` of each `@SchedulerLock` that sets none. Default 0. */
  defaultLockAtLeastFor?: Duration;
}

/** The settings that the scheduler's module passes to the locks. */
export interface LockHost extends LockerHost {
  readonly locks?: LockModuleOptions;
}
