import { ABORT_MESSAGE } from '../abort.js';
import type { Policy } from '../policy.js';
import type { RunError } from '../run-record.js';
import {
  type Attempt,
  type ClaimedTask,
  firstOpenTick,
  isClaimed,
  isOneOff,
  type NextAttempt,
  type Run,
  type RunOutcome,
  type Task,
} from '../task.js';
import { dueTimeOfTick, ignoresTimeout } from '../timing.js';
import { lastSavedAt, savedValueOf } from './checkpoints.js';
import { planLoss } from './plan.js';

/** How a run ended. */
export interface RunResult {
  readonly status: RunOutcome | 'skipped';
  readonly at: number;
  readonly error: RunError | null;
  /** What the handler threw, for the listeners of `finished`. */
  readonly thrown?: unknown;
  /** Set on a failure that no retry can fix, such as an invalid payload. */
  readonly final?: boolean;
  /** The retries to use if the task has none, for a failure that may pass. */
  readonly retry?: Policy['retry'];
  /** The time that the handler has set for the next attempt, in place of the backoff. */
  readonly retryAt?: number;
  /**
   * Set on a `skipped` run whose attempt does not count, and is repeated. `interrupted`: a shutdown
   * stopped the run, which is due again at once. `postponed`: the run could not begin, and backs off.
   */
  readonly again?: 'interrupted' | 'postponed';
}

/** A task that has been lost this often at one tick may be what kills its nodes. */
export const MAX_LOSSES = 3;

const FIRST_POSTPONEMENT_MS = 100;
const LONGEST_POSTPONEMENT_MS = 30_000;

/** Whether a run of the task is repeated when its node dies or shuts down. */
export function isRecoverable(task: Task, policy: Policy): boolean {
  return policy.transactional || (policy.recover ?? isOneOff(task)) || hasCheckpoint(task, policy);
}

/** Whether the claim's tick has saved a checkpoint, in this attempt or an earlier one. */
function hasCheckpoint(task: Task, policy: Policy): boolean {
  if (task.checkpoints === null || !isClaimed(task)) return false;
  const { run } = planLoss(task, policy);
  return lastSavedAt(task) !== undefined || (run !== null && savedValueOf(task, run) !== undefined);
}

/** Whether a run repeats one that was lost. */
export function isRecovery({ nextAttempt, backfill }: Task, { cause, losses }: Run): boolean {
  const attempt = cause === 'repeat' ? nextAttempt : cause === 'backfill' ? backfill?.next : null;
  return losses > 0 && attempt?.recovery === true;
}

/** Returns the result of a run that its node's shutdown has stopped. */
export function resultOfShutdown(task: ClaimedTask, policy: Policy, at: number): RunResult {
  const message = 'its node shut down before the run had finished';
  return isRecoverable(task, policy)
    ? { status: 'skipped', at, error: { name: 'Interrupted', message }, again: 'interrupted' }
    : { status: 'lost', at, error: { name: 'Lost', message } };
}

/** Returns the result of a run that an operator's abort has stopped. `error` is how it had ended. */
export function resultOfAbort(at: number, error: RunError | null): RunResult {
  const aborted = { name: 'AbortError', message: ABORT_MESSAGE, cause: error ?? undefined };
  const isOwn = error?.message === ABORT_MESSAGE;
  return { status: 'failed', at, error: isOwn ? error : aborted, final: true };
}

/** Schedules an attempt that did not count to be repeated at `at`, before the task's next tick. */
export function sameAttemptAt(run: Attempt, at: number): NextAttempt {
  const { scheduledAt, attempt, requested, losses, forgivenLosses } = run;
  return { scheduledAt, attempt, requested, forgivenLosses, at, losses, recovery: true };
}

/** Returns the retry or recovery that follows an attempt, if there is one. */
export function nextAttemptAfter(
  task: ClaimedTask,
  begun: Attempt,
  result: RunResult,
  policy: Policy,
): NextAttempt | null {
  if (result.final || result.status === 'succeeded') return null;
  const run = lastSavedAt(task) === undefined ? begun : forgiveLosses(begun);
  if (result.again === 'interrupted') return sameAttemptAt(run, result.at);
  if (result.again === 'postponed') return postpone(task, run, result.at);
  const { scheduledAt, attempt, losses, forgivenLosses, requested } = run;
  const next = { scheduledAt, attempt: attempt + 1, requested, forgivenLosses };
  const failures = attempt - losses - (forgivenLosses ?? 0);
  if (result.status === 'lost') {
    if (!isRecoverable(task, policy)) return null;
    const recovery = { ...next, at: result.at, losses: losses + 1, recovery: true };
    if (recovery.losses < MAX_LOSSES) return recovery;
    // Only a run that was the sole recovery on its node can be blamed for killing the node.
    if (!ignoresTimeout(task)) return task.notes?.soleRecovery === task.fence ? null : recovery;
    // A run past its timeout was no longer the sole recovery. But it had failed, so it uses an attempt.
    return failures < (policy.retry?.attempts ?? 1) ? { ...recovery, losses } : null;
  }
  const retry = policy.retry ?? result.retry;
  if (result.status !== 'failed' || retry === undefined || failures >= retry.attempts) return null;
  const wait =
    retry.delay && Math.min(retry.delay * retry.factor ** (failures - 1), retry.maxDelay);
  const at = result.retryAt ?? result.at + Math.round(wait);
  return { ...next, at, losses, recovery: precedesOverdueTick(task, policy) };
}

/**
 * A tick that fell due before a crash or a deploy is still open. Had the run not been interrupted, that
 * tick would have been skipped, so it must not end the retries of work that is half done.
 */
function precedesOverdueTick(task: ClaimedTask, policy: Policy): boolean {
  if (task.nextAttempt?.recovery !== true || isOneOff(task)) return false;
  return (firstOpenTick(task) ?? Infinity) <= task.claimedAt && hasCheckpoint(task, policy);
}

/** A run that saves a checkpoint makes headway, so it will end however often it loses its node. */
function forgiveLosses(run: Attempt): Attempt {
  const { losses, forgivenLosses = 0 } = run;
  return losses === 0 ? run : { ...run, losses: 0, forgivenLosses: forgivenLosses + losses };
}

/** Half of each wait is jitter, or tasks that wait for one lock would all come back at once. */
function postpone(task: ClaimedTask, run: Attempt, now: number): NextAttempt {
  const { postponements = 0 } = run;
  const half = Math.min(FIRST_POSTPONEMENT_MS * 2 ** postponements, LONGEST_POSTPONEMENT_MS) / 2;
  return {
    ...sameAttemptAt(run, dueTimeOfTick(task.name, now + half, { jitter: half })),
    // A one-off has no next tick to precede, and `runNow` should not wait for its backoff. But a real
    // recovery keeps the flag, or a task that kills nodes and waits for their locks would never run alone.
    recovery: !isOneOff(task) || (run.losses > 0 && task.nextAttempt?.recovery === true),
    postponements: postponements + 1,
  };
}
