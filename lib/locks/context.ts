import { AsyncLocalStorage } from 'node:async_hooks';
import { show } from '../support/show.js';
import { NotLockedError } from './errors.js';
import type { Handle } from './handle.js';
import type { HeldLock } from './lock.js';

interface Frame {
  /** Apps in one process have a locker each, and hold nothing for each other. */
  readonly locker: object;
  readonly handle: Handle;
}

/** Innermost first. */
const frames = new AsyncLocalStorage<readonly Frame[]>();

/** A timer that a callback started keeps its context after the release, so that is checked. */
function openFrames(): Frame[] {
  return (frames.getStore() ?? []).filter(({ handle }) => !handle.isReleased);
}

/** Runs `work`, and all that it starts, as the holder of `handle`. */
export function runHolding<T>(locker: object, handle: Handle, work: () => T): T {
  return frames.run([{ locker, handle }, ...openFrames()], work);
}

/** Runs `work` as the holder of nothing, for what goes on to serve other callers. */
export function runOutside<T>(work: () => T): T {
  return frames.getStore() === undefined ? work() : frames.run([], work);
}

/** The innermost lock around the caller; only one with `name`, and of `locker`, where given. */
export function enclosingLock(name?: string, locker?: object): Handle | undefined {
  return openFrames().find(
    (frame) =>
      (locker === undefined || frame.locker === locker) &&
      (name === undefined || frame.handle.holdOf(name) !== undefined),
  )?.handle;
}

/** Gives `handle` if there is one and it is still held. */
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
 * Gives the innermost lock that `withLock`, `tryWithLock` or `@SchedulerLock` holds around the caller,
 * or the one of that name. Throws a `NotLockedError` outside one, and a `LockLostError` if it is lost.
 */
export function assertLocked(name?: string): HeldLock {
  return requireHeld(enclosingLock(name), name);
}
