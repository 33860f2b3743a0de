// A tick that has fallen due is owed, whatever is done to its task afterwards.
import { isClaimed, NO_TICKS, type Task, type TickRange } from '../task.js';
import { scheduledTickAfter, scheduledTicksUpTo, spansOf } from '../ticks.js';
import { cadenceOf, effectiveSchedule } from '../timing.js';

/** How many earlier schedules and pauses a task owes ticks from, at most. */
export const MAX_OWED_RANGES = 50;

/**
 * Accounts for the schedule's ticks up to `now`, before a change. Those that fell due are owed.
 * Those of a pause are skipped, and those of a job that every node had stopped do not exist.
 */
export function closeTicks(task: Task, now: number): Task {
  const until = owedUntil(task, now);
  const due = scheduledTicksUpTo(task, until);
  const closed = { ...task, tickAt: scheduledTickAfter(task, until) };
  if (due.length > 0) closed.owed = [...task.owed, ...due];
  return limitOwed(task.stopped || task.override?.paused ? passOverTicks(closed, now) : closed);
}

/** Drops the ticks that a task owes, and records why. */
export function dropOwed(task: Task, reason: string): Task {
  const superseded = task.superseded && { ...task.superseded, isOwed: false };
  return { ...recordSkipped(task, task.owed, reason), owed: NO_TICKS, superseded };
}

/** Has some ticks recorded as skipped when the edit is written. */
export function recordSkipped(task: Task, ranges: readonly TickRange[], reason: string): Task {
  const added = spansOf(ranges).map((span) => ({ ...span, reason }));
  return added.length === 0 ? task : { ...task, skipped: [...(task.skipped ?? []), ...added] };
}

/** The time up to which the schedule's open ticks were meant to run. */
function owedUntil(task: Task, now: number): number {
  if (task.stopped) return -Infinity;
  // A claim that no request explains is from before any pause, and a fixed delay has no tick inside it.
  const holdsTick = isClaimed(task) && task.requestedAt === null && task.superseded === null;
  if (task.override?.paused) return holdsTick ? task.claimedAt : -Infinity;
  return holdsTick && !cadenceOf(effectiveSchedule(task)) ? task.claimedAt : now;
}

function passOverTicks(task: Task, now: number): Task {
  const passed = scheduledTicksUpTo(task, now);
  if (passed.length === 0) return task;
  const schedule = effectiveSchedule(task);
  return {
    ...(task.override?.paused ? recordSkipped(task, passed, 'the task was paused') : task),
    tickAt: schedule.type === 'fixedDelay' ? now + schedule.period : scheduledTickAfter(task, now),
    // The next tick ends a tick's retries, also one that does not run.
    nextAttempt: task.nextAttempt?.recovery || isClaimed(task) ? task.nextAttempt : null,
    lastStartedAt: schedule.type === 'dependsOn' ? now : task.lastStartedAt,
  };
}

/** A task that keeps changing while no node runs it must not outgrow its row. */
function limitOwed(task: Task): Task {
  const excess = task.owed.length - MAX_OWED_RANGES;
  if (excess <= 0 || (isClaimed(task) && task.superseded === null)) return task;
  const reason = `the task was changed ${MAX_OWED_RANGES} more times before it ran`;
  const limited = recordSkipped(task, task.owed.slice(0, excess), reason);
  return { ...limited, owed: task.owed.slice(excess) };
}
