export { assertLocked } from '../../locks/context.js';
export {
  InvalidLockError,
  LockLostError,
  LockStoreError,
  LockTimeoutError,
  NotLockedError,
} from '../../locks/errors.js';
export type { LockClaim, LockExtension, LockProvider } from '../../locks/lock-provider.js';
export type {
  HeldLock,
  LockHandle,
  LockOptions,
  TryLockOptions,
  TryLockResult,
} from '../../locks/lock.js';
export type { LockModuleOptions } from '../../locks/setup/create-locker.js';
export type { ShedLockOptions } from '../../locks/sql/shedlock-table.js';
export { LockService } from './lock.service.js';
export { SchedulerLock, type SchedulerLockOptions } from './scheduler-lock.decorator.js';
