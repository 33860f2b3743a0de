import { hasBegunFirstTick, sizeOfBackfill, ticksOfBackfill, withTicks } from '../backfill.js';
import type { Policy } from '../policy.js';
import { withoutBackfillCheckpoint } from '../run/checkpoints.js';
import { planLoss } from '../run/plan.js';
import { isClaimed, type Task, withNotes } from '../task.js';
import { withChanges, withEndState } from '../timing.js';
import { supersede } from './owed.js';

/** Adds past ticks to a task's backfill. This revives a task that is done, until they have run. */
export function queueBackfill(
  task: Task,
  ticks: readonly number[],
  now: number,
  policy: Policy,
): Task {
  if (ticks.length === 0) return task;
  const hasBegun = hasBegunFirstTick(task.backfill) || runsBackfill(task, policy);
  // The plan of a claim that is held already must not change, and it depends on whether a backfill was due.
  const at = task.backfill?.next.at ?? Math.max(now, (task.claimedAt ?? -1) + 1);
  const backfill = withTicks(task.backfill, ticks, at, hasBegun);
  const noted = withNotes(task, { firstBackfillAt: task.notes?.firstBackfillAt ?? now });
  return withEndState(withChanges(noted, { backfill }), now);
}

/** Counts the ticks of a backfill that are not running. */
export function waitingTicks(task: Task, policy: Policy): number {
  if (task.backfill === null) return 0;
  return sizeOfBackfill(task.backfill) - (runsBackfill(task, policy) ? 1 : 0);
}

/** Drops a task's backfill, and records why. A run in progress goes on to its end, and is not retried. */
export function dropBackfill(task: Task, policy: Policy, reason: string): Task {
  if (task.backfill === null) return task;
  const isRunning = runsBackfill(task, policy);
  const ticks = ticksOfBackfill(task.backfill).slice(isRunning ? 1 : 0);
  const span = { first: Math.min(...ticks), last: Math.max(...ticks), count: ticks.length, reason };
  return withChanges(task, {
    backfill: null,
    checkpoints: withoutBackfillCheckpoint(task),
    superseded: isRunning ? supersede(task, policy, false) : task.superseded,
    skipped: ticks.length === 0 ? task.skipped : [...(task.skipped ?? []), span],
  });
}

/** Whether the row's claim is for the first tick of the backfill that the row has now. */
function runsBackfill(task: Task, policy: Policy): boolean {
  if (!isClaimed(task) || task.superseded?.repeatable === false) return false;
  return planLoss(task, policy).run?.cause === 'backfill';
}
