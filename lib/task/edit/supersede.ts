// After a change, a row no longer tells what its claim is for. So the change writes that down.
import { closeTicks, dropOwed } from './owed.js';
import { planLoss } from '../run/plan.js';
import type { Policy } from '../policy.js';
import { isClaimed, type Task } from '../task.js';
import { rangesAfter, rangesUpTo } from '../ticks.js';

/**
 * Accounts for the ticks of a schedule that ends at `now`. A run in progress takes its ticks along, so
 * what stays owed is what no claim holds. `repeatable`: that run may still be retried or recovered.
 */
export function endSchedule(task: Task, now: number, policy: Policy, repeatable: boolean): Task {
  if (task.ended === 'cancelled') return dropOwed(task, 'the task was cancelled');
  const superseded = supersede(task, policy, repeatable);
  const closed = closeTicks(task, now);
  const isRecurring = task.schedule.type !== 'once' || task.owed.length > 0;
  if (task.superseded || superseded?.cause !== 'tick' || !isRecurring)
    return { ...closed, superseded };
  const ticks = rangesUpTo(closed.owed, superseded.scheduledAt);
  const owed = rangesAfter(closed.owed, superseded.scheduledAt);
  return { ...closed, owed, superseded: { ...superseded, ticks, isOwed: true } };
}

/** What the row's claim is for, if it has one. */
export function supersede(task: Task, policy: Policy, repeatable: boolean): Task['superseded'] {
  if (!isClaimed(task)) return null;
  if (task.superseded)
    return { ...task.superseded, repeatable: repeatable && task.superseded.repeatable };
  // The holder may go by less jitter than this node knows of, as it does in `runDue`.
  const { run } = planLoss(task, policy);
  if (run) return { ...run, repeatable };
  return { cause: 'tick', scheduledAt: task.claimedAt, attempt: 1, losses: 0, repeatable: false };
}
