import { startTimer } from '../support/timer.js';
import { formatDuration } from '../time/duration.js';
import type { Claim } from './claim.js';
import type { RunProgress } from './run-result.js';

/** A handler that has not returned this long after its `timeout` is taken to ignore it. */
const TIMEOUT_GRACE_MS = 250;

/**
 * Calls a handler under its `timeout` and `lockAtMostFor`. Both abort its signal and fail the run.
 * After `timeout` the handler is still waited for; after `lockAtMostFor` it is not.
 */
export function withTimeLimits(
  claim: Claim,
  progress: RunProgress,
  call: () => Promise<unknown>,
  onIgnoredTimeout: () => void,
): Promise<unknown> {
  const { timeout, lockAtMostFor } = claim.policy;
  if (timeout === undefined && lockAtMostFor === undefined) return call();

  const timers: (() => void)[] = [];
  const cancelTimers = (): void => timers.forEach((cancel) => cancel());
  const limit = (option: string, ms: number | undefined, then: () => void): void => {
    if (ms === undefined) return;
    const abort = (): void => {
      const message = `the run took longer than its ${option} of ${formatDuration(ms)}`;
      claim.abort('timeout', message);
      then();
    };
    timers.push(startTimer(ms, abort));
  };
  // The run has failed by now, so its transaction would only keep a connection and rows from others.
  const afterRollBack = (then: () => void) => (): void => {
    progress.rollBack?.();
    then();
  };
  // The timers would keep a process alive that has shut down.
  claim.onAbandoned = cancelTimers;

  return new Promise<unknown>((resolve, reject) => {
    limit('timeout', timeout, () => {
      if (progress.stage === 'opening') return;
      timers.push(startTimer(TIMEOUT_GRACE_MS, afterRollBack(onIgnoredTimeout)));
    });
    limit(
      'lockAtMostFor',
      lockAtMostFor,
      afterRollBack(() => resolve(undefined)),
    );
    call().then(resolve, reject);
  }).finally(cancelTimers);
}
