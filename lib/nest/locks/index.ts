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
export type { ShedLockOptions } from '../../locks/sql/shedlock-options.js';
export type { LockModuleOptions } from './lock-module-options.js';
export { LockService } from './lock.service.js';
export { SchedulerLock, type SchedulerLockOptions } from './scheduler-lock.decorator.js';
