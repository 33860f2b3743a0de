import type { Policy } from '../policy.js';
import type { RunError } from '../run-record.js';
import type { Attempt, ClaimedTask, NextAttempt, Run, RunOutcome, Task } from '../task.js';
import { dueTimeOfTick, ignoresTimeout } from '../timing.js';

/** How a run ended. */
export interface RunResult {
  readonly status: RunOutcome | 'skipped';
  readonly at: number;
  readonly error: RunError | null;
  /** What the handler threw, for the listeners of `finished`. */
  readonly thrown?: unknown;
  /** A failure that another attempt would not mend: such as an invalid payload. */
  readonly final?: boolean;
  /** The retries of a task that has none of its own, for a failure that was not its handler's fault. */
  readonly retry?: Policy['retry'];
  /**
   * Set on a `skipped` run whose attempt does not count, and is made again. `interrupted`: a shutdown
   * stopped it, and it goes on at once. `postponed`: it could not begin, and comes back with backoff.
   */
  readonly again?: 'interrupted' | 'postponed';
}

/** A task that has been lost this often at one tick may be what kills its nodes. */
export const MAX_LOSSES = 3;

const FIRST_POSTPONEMENT_MS = 100;
const LONGEST_POSTPONEMENT_MS = 30_000;

/** Whether a run of the task is repeated when its node dies or shuts down. */
export function isRecoverable({ schedule }: Task, policy: Policy): boolean {
  return policy.transactional || (policy.recover ?? schedule.type === 'once');
}

/** Whether a run repeats one that was lost. */
export function isRecovery({ nextAttempt }: Task, run: Run): boolean {
  return run.cause === 'repeat' && run.losses > 0 && nextAttempt?.recovery === true;
}

/** How a run ends that its node's shutdown has stopped. */
export function resultOfShutdown(task: ClaimedTask, policy: Policy, at: number): RunResult {
  const message = 'its node shut down before the run had finished';
  return isRecoverable(task, policy)
    ? { status: 'skipped', at, error: { name: 'Interrupted', message }, again: 'interrupted' }
    : { status: 'lost', at, error: { name: 'Lost', message } };
}

/** An attempt that does not count, to be made again at `at`, before the task's next tick. */
export function sameAttemptAt(run: Attempt, at: number): NextAttempt {
  const { scheduledAt, attempt, requested, losses } = run;
  return { scheduledAt, attempt, requested, at, losses, recovery: true };
}

/** The retry or recovery that follows an attempt, if there is one. */
export function nextAttemptAfter(
  task: ClaimedTask,
  run: Attempt,
  result: RunResult,
  policy: Policy,
): NextAttempt | null {
  if (result.final || result.status === 'succeeded') return null;
  if (result.again === 'interrupted') return sameAttemptAt(run, result.at);
  if (result.again === 'postponed') return postpone(task, run, result.at);
  const { scheduledAt, attempt, losses, requested } = run;
  const next = { scheduledAt, attempt: attempt + 1, requested };
  const failures = attempt - losses;
  if (result.status === 'lost') {
    if (!isRecoverable(task, policy)) return null;
    const recovery = { ...next, at: result.at, losses: losses + 1, recovery: true };
    if (recovery.losses < MAX_LOSSES) return recovery;
    if (!ignoresTimeout(task)) return task.notes?.soleRecovery === task.fence ? null : recovery;
    // Such a run was no longer the only recovery. But it had failed, so it uses up an attempt.
    return failures < (policy.retry?.attempts ?? 1) ? { ...recovery, losses } : null;
  }
  const retry = policy.retry ?? result.retry;
  if (result.status !== 'failed' || retry === undefined || failures >= retry.attempts) return null;
  const wait =
    retry.delay && Math.min(retry.delay * retry.factor ** (failures - 1), retry.maxDelay);
  return { ...next, at: result.at + Math.round(wait), losses, recovery: false };
}

/** Half of each wait is jitter, or tasks that wait for one lock would all come back at once. */
function postpone(task: ClaimedTask, run: Attempt, now: number): NextAttempt {
  const { postponements = 0 } = run;
  const half = Math.min(FIRST_POSTPONEMENT_MS * 2 ** postponements, LONGEST_POSTPONEMENT_MS) / 2;
  return {
    ...sameAttemptAt(run, dueTimeOfTick(task.name, now + half, { jitter: half })),
    // A one-off has no next tick to go before, and `runNow` should not have to wait for it. But its
    // recovery stays one, or a killer that waits for its dead node's lock would never run alone.
    recovery:
      task.schedule.type !== 'once' || (run.losses > 0 && task.nextAttempt?.recovery === true),
    postponements: postponements + 1,
  };
}
