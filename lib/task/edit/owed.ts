// A tick that has fallen due is owed: it still runs if its task is changed or paused afterwards.
import { clipCadence } from '../../time/cadence.js';
import type { Policy } from '../policy.js';
import { planLoss } from '../run/plan.js';
import { cursorOf, isClaimed, NO_TICKS, type Task, type TickRange } from '../task.js';
import {
  hasRecurringTicks,
  rangesAfter,
  rangesUpTo,
  scheduledTicksUpTo,
  spansOf,
} from '../ticks.js';
import { cadenceOf, isDependant, passTicks, tickAfterRun } from '../timing.js';

/** The most ranges of ticks that a task owes. Each earlier schedule or pause adds one. */
export const MAX_OWED_RANGES = 50;

/**
 * Accounts for the schedule's ticks up to `now`, before a change. Ticks that fell due become owed.
 * Ticks during a pause are skipped, and ticks while every node had the job stopped leave no record.
 */
export function closeTicks(task: Task, now: number): Task {
  const until = owedUntil(task, now);
  // Owed ticks outlive the calendar's version too, so they take the days that they need with them.
  const due = scheduledTicksUpTo(task, until).map((range) => ({
    ...range,
    ...(range.cadence && { cadence: clipCadence(range.cadence, range.first, range.until) }),
  }));
  const closed = { ...task, ...passTicks(task, until) };
  if (due.length > 0) closed.owed = [...task.owed, ...due];
  return limitOwed(task.stopped || task.override?.paused ? passOverTicks(closed, now) : closed);
}

/**
 * Accounts for the ticks of a schedule that ends at `now`. The ticks of a run in progress move from
 * `owed` to `superseded`. `repeatable` says whether that run may still be retried or recovered.
 */
export function endSchedule(task: Task, now: number, policy: Policy, repeatable: boolean): Task {
  if (task.ended === 'cancelled') return dropOwed(task, 'the task was cancelled');
  const superseded = supersede(task, policy, repeatable);
  const closed = { ...closeTicks(task, now), superseded };
  if (task.superseded || superseded?.cause !== 'tick' || !hasRecurringTicks(task)) return closed;
  const ticks = rangesUpTo(closed.owed, superseded.scheduledAt);
  const owed = rangesAfter(closed.owed, superseded.scheduledAt);
  return { ...closed, owed, superseded: { ...superseded, ticks, isOwed: true } };
}

/** Returns the run of the row's claim. A change must store it, as `planClaim` cannot derive it afterwards. */
export function supersede(task: Task, policy: Policy, repeatable: boolean): Task['superseded'] {
  if (!isClaimed(task)) return null;
  const { superseded } = task;
  if (superseded) return { ...superseded, repeatable: repeatable && superseded.repeatable };
  // `planLoss` allows for a claim that was made with less jitter, as `runDue` makes them.
  const { run } = planLoss(task, policy);
  if (run) return { ...run, repeatable };
  return { cause: 'tick', scheduledAt: task.claimedAt, attempt: 1, losses: 0, repeatable: false };
}

/** Drops the ticks that a task owes, and records why. */
export function dropOwed(task: Task, reason: string): Task {
  const superseded = task.superseded && { ...task.superseded, isOwed: false };
  return { ...recordSkipped(task, task.owed, reason), owed: NO_TICKS, superseded };
}

/** Adds ticks to `skipped`, which goes to history when the edit is written. */
export function recordSkipped(task: Task, ranges: readonly TickRange[], reason: string): Task {
  const added = spansOf(ranges).map((span) => ({ ...span, reason }));
  return added.length === 0 ? task : { ...task, skipped: [...(task.skipped ?? []), ...added] };
}

/** Moves a dependant's cursor, so that no success up to `at` makes it due. Other tasks are unchanged. */
export function ignoreSuccessesUpTo(task: Task, at: number, fence = cursorOf(task).fence): Task {
  return isDependant(task) ? { ...task, dependencyCursor: { at, fence } } : task;
}

/** Returns the time up to which the schedule's open ticks were meant to run. */
function owedUntil(task: Task, now: number): number {
  if (task.stopped) return -Infinity;
  // A claim without a request was made for a tick, so it began before any pause.
  const holdsTick = isClaimed(task) && task.requestedAt === null && task.superseded === null;
  if (task.override?.paused) return holdsTick ? task.claimedAt : -Infinity;
  // A schedule without a cadence has no tick during a run.
  return holdsTick && !cadenceOf(task) ? task.claimedAt : now;
}

/** Moves a paused or stopped task past its ticks up to `now`. */
function passOverTicks(task: Task, now: number): Task {
  const passed = scheduledTicksUpTo(task, now);
  if (passed.length === 0) return task;
  const next = task.override?.paused ? recordSkipped(task, passed, 'the task was paused') : task;
  const moved = { ...next, ...passTicks(task, now) };
  const tickAt = tickAfterRun(moved, now) ?? moved.tickAt;
  // A new tick ends the retries of the previous tick, even if the new tick does not run.
  const nextAttempt = task.nextAttempt?.recovery || isClaimed(task) ? task.nextAttempt : null;
  return ignoreSuccessesUpTo({ ...moved, tickAt, nextAttempt }, now);
}

/** A task that keeps changing while no node runs it must not outgrow its row. */
function limitOwed(task: Task): Task {
  const excess = task.owed.length - MAX_OWED_RANGES;
  if (excess <= 0 || (isClaimed(task) && task.superseded === null)) return task;
  const reason = `the task was changed ${MAX_OWED_RANGES} more times before it ran`;
  const limited = recordSkipped(task, task.owed.slice(0, excess), reason);
  return { ...limited, owed: task.owed.slice(excess) };
}
