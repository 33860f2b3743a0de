import type { Semaphore } from '../support/semaphore.js';
import { startTimer } from '../support/timer.js';

/** What ends a caller's wait for a lock. */
export interface WaitLimits {
  /** The `performance.now()` at which the caller stops waiting for other holders. */
  readonly deadline: number;
  /** If any of these aborts, the wait rejects with that signal's reason. */
  readonly signals: readonly AbortSignal[];
}

const TIMED_OUT = Symbol('timed out');

/**
 * Calls `onDeadline` once the deadline has passed, which may be at once, and `onAbort` when a signal
 * aborts. Returns the function that stops watching.
 */
export function watchLimits(
  { deadline, signals }: WaitLimits,
  onDeadline: () => void,
  onAbort: (reason: unknown) => void,
): () => void {
  let cancelTimer: (() => void) | undefined;
  // A timer may fire early, so the clock decides.
  const checkDeadline = (): void => {
    const leftMs = deadline - performance.now();
    if (leftMs > 0) cancelTimer = startTimer(leftMs, checkDeadline);
    else onDeadline();
  };
  const abort = (): void => onAbort(signals.find(({ aborted }) => aborted)?.reason);
  for (const signal of signals) signal.addEventListener('abort', abort);
  checkDeadline();
  return () => {
    cancelTimer?.();
    for (const signal of signals) signal.removeEventListener('abort', abort);
  };
}

/** Waits for a mutex. Returns the function that unlocks it, or null if the deadline came first. */
export function lockMutex(mutex: Semaphore, limits: WaitLimits): Promise<(() => void) | null> {
  for (const signal of limits.signals) signal.throwIfAborted();
  const lock = (signal?: AbortSignal): Promise<() => void> =>
    new Promise((resolve, reject) => {
      mutex.run(() => new Promise<void>((unlock) => resolve(unlock)), signal).catch(reject);
    });
  if (mutex.free > 0) return lock();
  const waiting = new AbortController();
  const giveUp = (reason: unknown): void => waiting.abort(reason);
  // An unlock takes effect a microtask later, and must still count if it came before the deadline.
  const timeOut = (): void => queueMicrotask(() => giveUp(TIMED_OUT));
  const stopWatching = watchLimits(limits, timeOut, giveUp);
  return lock(waiting.signal)
    .catch((reason: unknown) => (reason === TIMED_OUT ? null : Promise.reject(reason)))
    .finally(stopWatching);
}
