// The reaper records every expired claim as lost. If the claim's node never called the handler, only that
// node knows it, and it corrects the row when it comes back.
import { hasBegunFirstTick, withTicks } from '../backfill.js';
import type { Policy } from '../policy.js';
import { recordOfTicks, type RunRecord } from '../run-record.js';
import { type ClaimedTask, isClaimed, isOneOff, type Task, unlessGone } from '../task.js';
import { singleTick, spansOf } from '../ticks.js';
import { isTurnedOff, tickAfterRun, withChanges, withEndState } from '../timing.js';
import { isTooLate, planLoss } from './plan.js';
import { isRecoverable, sameAttemptAt } from './retry.js';

/** Whether the row's last run is the loss of that claim. */
export function endsWithLossOf(task: Task, claimed: ClaimedTask): boolean {
  return task.lastFence === claimed.fence && task.lastOutcome === 'lost';
}

/**
 * Restores the attempt of a claim that was recorded as lost but never began. `task` is the current row,
 * or the parent's row for a child. Returns `busy` while the row has another attempt to make first, and
 * `stands` if the loss stands, because the tick has run since or is no longer wanted.
 */
export function undoLoss(
  task: Task,
  claimed: ClaimedTask,
  policy: Policy,
  now: number,
): { after: Task; records: RunRecord[] } | 'busy' | 'stands' {
  const { run, dueAt } = planLoss(claimed, policy);
  if (run === null || !isStillWanted(task, claimed)) return 'stands';
  if (run.cause === 'backfill') {
    if (isRecoverable(claimed, policy) || isOneOff(task)) return 'stands';
    if (isClaimed(task)) return 'busy';
    const backfill = withTicks(
      task.backfill,
      [run.scheduledAt],
      now,
      hasBegunFirstTick(task.backfill),
    );
    return {
      after: withEndState(withChanges(withoutOutcome(task, claimed), { backfill }, policy), now),
      records: [],
    };
  }
  // A parent can have its child's fence, but never holds its child's recovery.
  const wasClaimedSince = claimed.parent !== null || task.fence !== claimed.fence;
  if (wasClaimedSince && (isOneOff(task) || isRecoverable(claimed, policy))) return 'stands';
  const isOwnRecovery = !wasClaimedSince && task.nextAttempt?.recovery;
  if (isClaimed(task) || (task.nextAttempt && !isOwnRecovery)) return 'busy';

  const isMissed =
    run.cause === 'tick' && !isOneOff(claimed) && isTooLate(claimed, now - dueAt, policy);
  // If a later run has begun a `fixedDelay`, the restored tick has to wait for that delay too.
  const isRequested = run.requested || task.requestedAt !== null;
  const isDelayed = wasClaimedSince && !isRequested && tickAfterRun(task, now) !== undefined;
  const at = isDelayed ? Math.max(now, task.tickAt ?? now) : now;
  const nextAttempt = isMissed ? null : { ...sameAttemptAt(run, at), postponements: 0 };
  const missed = isMissed ? spansOf(singleTick(run.scheduledAt)) : [];
  const ended = isOneOff(task) ? null : task.ended;
  return {
    after: withEndState(
      withChanges(withoutOutcome(task, claimed), { nextAttempt, ended }, policy),
      now,
    ),
    records: missed.map((span) => recordOfTicks(claimed, 'missed', span, now)),
  };
}

function isStillWanted(task: Task, claimed: ClaimedTask): boolean {
  const wasReplaced = task.createdAt > claimed.createdAt || claimed.superseded !== null;
  if (wasReplaced || unlessGone(task) === undefined) return false;
  // A one-off repeats only its own run, and not a tick that it owed.
  if (isOneOff(task)) return claimed.owed.length === 0;
  return !isTurnedOff(task) || claimed.requestedAt !== null;
}

/** Removes the loss from the last run's fields, and restores a checkpoint that it ended. The start stays, as after a skipped run. */
function withoutOutcome(task: Task, claimed: ClaimedTask): Task {
  if (!endsWithLossOf(task, claimed)) return task;
  const { lastOutcome, lastFinishedAt, lastError } = claimed;
  const { checkpoints } = claimed.parent === null ? claimed : task;
  const failures = Math.max(0, task.failures - 1);
  return { ...task, failures, lastOutcome, lastFinishedAt, lastError, checkpoints };
}
