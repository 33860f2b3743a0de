import type { LockerHost, LockerOptions } from '../../locks/setup/create-locker.js';
import type { Duration } from '../../time/duration.js';

/** The module's `locks` option. */
export interface LockModuleOptions extends LockerOptions {
  /**
   * For each `@SchedulerLock` that gives no `lockAtMostFor`. With neither, its lock is renewed until
   * the call ends.
   */
  defaultLockAtMostFor?: Duration;
  /** For each `@SchedulerLock` that gives no `lockAtLeastFor`. Default 0. */
  defaultLockAtLeastFor?: Duration;
}

/** What the module tells the locks. */
export interface LockHost extends LockerHost {
  readonly locks?: LockModuleOptions;
}
