import { startTimer } from '../support/timer.js';
import { formatDuration } from '../time/duration.js';
import type { HandlerCall } from './handler-call.js';

/** A handler that has not returned this long after its `timeout` is taken to ignore it. */
const TIMEOUT_GRACE_MS = 250;

/**
 * Calls a handler under its `timeout` and `lockAtMostFor`. Both abort its signal and fail the run.
 * After `timeout` the handler is still waited for; after `lockAtMostFor` it is not.
 */
export function withTimeLimits(
  call: HandlerCall,
  start: () => Promise<unknown>,
  onIgnoredTimeout: () => void,
): Promise<unknown> {
  const { claim } = call;
  const { timeout, lockAtMostFor } = claim.policy;
  if (timeout === undefined && lockAtMostFor === undefined) return start();

  const timers: (() => void)[] = [];
  const cancelTimers = (): void => timers.forEach((cancel) => cancel());
  const after = (ms: number | undefined, callback: (ms: number) => void): void => {
    if (ms !== undefined) timers.push(startTimer(ms, () => callback(ms)));
  };
  const abort = (option: string, ms: number): void =>
    claim.abort('timeout', `the run took longer than its ${option} of ${formatDuration(ms)}`);
  // The timers would keep a process alive that has shut down.
  claim.onAbandoned = cancelTimers;

  // A run past its limit has failed, so its transaction would only keep a connection and rows from others.
  return new Promise<unknown>((resolve, reject) => {
    after(timeout, (ms) => {
      abort('timeout', ms);
      if (call.stage === 'opening') return;
      after(TIMEOUT_GRACE_MS, () => {
        call.rollBack?.();
        onIgnoredTimeout();
      });
    });
    after(lockAtMostFor, (ms) => {
      abort('lockAtMostFor', ms);
      call.rollBack?.();
      resolve(undefined);
    });
    start().then(resolve, reject);
  }).finally(cancelTimers);
}
