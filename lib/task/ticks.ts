// Arithmetic on a recurring task's open ticks: first the owed ticks, then those of its schedule.
import { nextTick, splitTicks, type TickSplit } from '../time/cadence.js';
import { clampToTimes } from './schedule/position.js';
import { isOneOff, type Task, type TickRange, type TickSpan } from './task.js';
import { cadenceOf, effectiveSchedule, positionOf } from './timing.js';

/** Whether the task is recurring, or is a one-off that still owes ticks from when it was recurring. */
export function hasRecurringTicks(task: Task): boolean {
  return !isOneOff(task) || task.owed.length > 0;
}

/** Returns the open ticks up to and including `time`, oldest first. */
export function ticksUpTo(task: Task, time: number): TickRange[] {
  return [...rangesUpTo(task.owed, time), ...scheduledTicksUpTo(task, time)];
}

/** Like `ticksUpTo`, without the owed ticks. A one-off's time is left out, because it never misfires. */
export function scheduledTicksUpTo(task: Task, time: number): TickRange[] {
  const { tickAt } = task;
  if (tickAt === null || tickAt > time || isOneOff(task)) return [];
  const cadence = cadenceOf(task);
  if (cadence === undefined) return singleTick(tickAt);
  const until = clampToTimes(effectiveSchedule(task), positionOf(task), time);
  return [{ first: tickAt, until, cadence }];
}

/** Returns ranges that contain only this tick. */
export function singleTick(tick: number): TickRange[] {
  return [{ first: tick, until: tick }];
}

/** Returns the tick of a postponed first attempt, which history has no record of yet. */
export function postponedTick({ claim, nextAttempt: next }: Task): TickRange[] {
  const isPostponed = claim === null && next?.attempt === 1 && next.postponements !== undefined;
  return isPostponed ? singleTick(next.scheduledAt) : [];
}

/** Returns the part of the ranges up to and including `time`. */
export function rangesUpTo(ranges: readonly TickRange[], time: number): TickRange[] {
  return ranges
    .filter(({ first }) => first <= time)
    .map((range) => ({ ...range, until: Math.min(range.until, time) }));
}

/** Returns the part of the ranges after `time`. */
export function rangesAfter(ranges: readonly TickRange[], time: number): readonly TickRange[] {
  if (ranges.length === 0) return ranges;
  return ranges.flatMap((range) => {
    if (range.first > time) return range;
    const { cadence } = range;
    if (cadence === undefined) return [];
    // A rate keeps its phase, so it counts from its last tick and not from `time`.
    const sinceTick = 'every' in cadence ? (time - range.first) % cadence.every : 0;
    const first = nextTick(cadence, time - sinceTick);
    return first !== null && first <= range.until ? { ...range, first } : [];
  });
}

/**
 * Keeps the newest `keep` ticks of the ranges, and counts the rest as dropped. Each range yields a span
 * of its own, because the ticks of a pause may lie between two ranges.
 */
export function dropTicks(
  ranges: readonly TickRange[],
  keep: number,
): { dropped: TickSpan[]; firstKept: number | null } {
  const dropped: TickSpan[] = [];
  let firstKept: number | null = null;
  let room = keep;
  for (const range of ranges.toReversed()) {
    const { dropped: count, lastDropped: last, firstKept: kept } = splitRange(range, room);
    firstKept = kept ?? firstKept;
    if (last !== null) dropped.unshift({ first: range.first, last, count });
    room = count > 0 || range === ranges[0] ? 0 : room - splitRange(range, 0).dropped;
  }
  return { dropped, firstKept };
}

/** Counts all ticks of the ranges. */
export function spansOf(ranges: readonly TickRange[]): TickSpan[] {
  return dropTicks(ranges, 0).dropped;
}

function splitRange({ first, until, cadence }: TickRange, keep: number): TickSplit {
  // Nearly every range has a single tick, and finding the next tick is cheaper than counting.
  const hasSeveral = cadence !== undefined && (nextTick(cadence, first) ?? Infinity) <= until;
  if (hasSeveral) return splitTicks(cadence, first, until, keep);
  if (keep > 0) return { dropped: 0, lastDropped: null, firstKept: first };
  return { dropped: 1, lastDropped: first, firstKept: null };
}
