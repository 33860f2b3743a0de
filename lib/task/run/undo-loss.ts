// A node that comes back after its lease knows what no other could: that it never called the handler.
import { MISFIRE_THRESHOLD_MS, planLoss } from './plan.js';
import type { Policy } from '../policy.js';
import { isRecoverable, sameAttemptAt } from './retry.js';
import { recordOfTicks, type RunRecord } from '../run-record.js';
import { type ClaimedTask, isClaimed, type Task } from '../task.js';
import { spanOfTick } from '../ticks.js';
import { withChanges, effectiveSchedule } from '../timing.js';

/** Whether the last run that a row knows of is the loss of that claim. */
export function endsWithLossOf(task: Task, claimed: ClaimedTask): boolean {
  return task.lastFence === claimed.fence && task.lastOutcome === 'lost';
}

/**
 * Gives a task back the attempt of a claim that was recorded as lost, but never began. `task` is the
 * row as it is now; for a child, whose row has gone, the parent's. The result is `busy` while the row
 * has another attempt to make first, and `stands` if the tick has run since or is no longer wanted.
 */
export function undoLoss(
  task: Task,
  claimed: ClaimedTask,
  policy: Policy,
  now: number,
): { after: Task; records: RunRecord[] } | 'busy' | 'stands' {
  const { run, dueAt } = planLoss(claimed, policy);
  if (run === null || !isStillWanted(task, claimed)) return 'stands';
  const isOneOff = task.schedule.type === 'once';
  // A parent can have its child's fence, but never holds its child's recovery.
  const wasClaimedSince = claimed.parent !== null || task.fence !== claimed.fence;
  if (wasClaimedSince && (isOneOff || isRecoverable(claimed, policy))) return 'stands';
  const isOwnRecovery = !wasClaimedSince && task.nextAttempt?.recovery;
  if (isClaimed(task) || (task.nextAttempt && !isOwnRecovery)) return 'busy';

  const isTooLate =
    policy.misfire === 'skip' &&
    run.cause === 'tick' &&
    !['once', 'dependsOn'].includes(effectiveSchedule(claimed).type) &&
    now - dueAt > (policy.misfireThreshold ?? MISFIRE_THRESHOLD_MS);
  // A later run has begun a `fixedDelay`, which the tick has to wait out like any other.
  const isAskedFor = run.requested || task.requestedAt !== null;
  const isDelayed = wasClaimedSince && !isAskedFor && effectiveSchedule(task).type === 'fixedDelay';
  const at = isDelayed ? Math.max(now, task.tickAt ?? now) : now;
  const nextAttempt = isTooLate ? null : { ...sameAttemptAt(run, at), postponements: 0 };
  return {
    after: withChanges(withoutOutcome(task, claimed), { nextAttempt, ended: null }, policy),
    records: isTooLate ? [recordOfTicks(claimed, 'missed', spanOfTick(run.scheduledAt), now)] : [],
  };
}

function isStillWanted(task: Task, claimed: ClaimedTask): boolean {
  const wasReplaced = task.createdAt > claimed.createdAt || claimed.superseded !== null;
  if (wasReplaced || task.ended === 'cancelled' || task.ended === 'done') return false;
  // A one-off repeats only its own run, and not a tick that it owed.
  if (task.schedule.type === 'once') return claimed.owed.length === 0;
  return effectiveSchedule(task).type !== 'off' || claimed.requestedAt !== null;
}

/** The start stays, as it does after a skipped run. */
function withoutOutcome(task: Task, claimed: ClaimedTask): Task {
  if (!endsWithLossOf(task, claimed)) return task;
  const { lastOutcome, lastFinishedAt, lastError } = claimed;
  const failures = Math.max(0, task.failures - 1);
  return { ...task, failures, lastOutcome, lastFinishedAt, lastError };
}
