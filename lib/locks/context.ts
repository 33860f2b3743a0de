import { AsyncLocalStorage } from 'node:async_hooks';
import { show } from '../support/show.js';
import { NotLockedError } from './errors.js';
import type { Handle } from './handle.js';
import type { HeldLock } from './lock.js';

interface Frame {
  /** Each app in a process has its own locker, and does not share another app's locks. */
  readonly locker: object;
  readonly handle: Handle;
}

/** The locks that are held around the calling code, innermost first. */
const frames = new AsyncLocalStorage<readonly Frame[]>();

/** Leaves out released locks: a timer that was started under a lock keeps its async context. */
function openFrames(): Frame[] {
  return (frames.getStore() ?? []).filter(({ handle }) => !handle.isReleased);
}

/** Runs `work`, and all that it starts, as the holder of `handle`. */
export function runHolding<T>(locker: object, handle: Handle, work: () => T): T {
  return frames.run([{ locker, handle }, ...openFrames()], work);
}

/** Runs `work` outside the caller's locks, for code that goes on to serve other callers. */
export function runWithoutLocks<T>(work: () => T): T {
  return frames.getStore() === undefined ? work() : frames.run([], work);
}

/** Returns the innermost lock around the caller that matches `name` and `locker`, if given. */
export function enclosingLock(name?: string, locker?: object): Handle | undefined {
  return openFrames().find(
    (frame) =>
      (locker === undefined || frame.locker === locker) &&
      (name === undefined || frame.handle.holdOf(name) !== undefined),
  )?.handle;
}

/** Returns `handle`, or throws if it is missing or its lock is lost. */
export function requireHeld(handle: Handle | undefined, name?: string): HeldLock {
  if (handle === undefined) {
    const lock = name === undefined ? 'a lock' : `the lock ${show(name)}`;
    throw new NotLockedError(
      `This code must run under ${lock}: inside withLock, tryWithLock or @SchedulerLock`,
    );
  }
  handle.signal.throwIfAborted();
  return handle;
}

/**
 * Returns the innermost lock, or the lock `name`, that `withLock`, `tryWithLock` or `@SchedulerLock`
 * holds around the caller. Throws `NotLockedError` if there is none, and `LockLostError` if it is lost.
 */
export function assertLocked(name?: string): HeldLock {
  return requireHeld(enclosingLock(name), name);
}
