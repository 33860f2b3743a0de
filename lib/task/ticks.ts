// Arithmetic on a recurring task's open ticks: those that it owes, and then those of its schedule.
import { nextTick, splitTicks } from '../time/cadence.js';
import type { Task, TickRange, TickSpan } from './task.js';
import { cadenceOf, effectiveSchedule, tickAfter } from './timing.js';

/** The open ticks up to and including `time`, oldest first. */
export function ticksUpTo(task: Task, time: number): TickRange[] {
  return [...rangesUpTo(task.owed, time), ...scheduledTicksUpTo(task, time)];
}

/** The same without those that are owed. A one-off's time is not among them, as it never misfires. */
export function scheduledTicksUpTo(task: Task, time: number): TickRange[] {
  const { tickAt } = task;
  if (tickAt === null || tickAt > time || task.schedule.type === 'once') return [];
  const cadence = cadenceOf(effectiveSchedule(task));
  return [cadence ? { first: tickAt, until: time, cadence } : { first: tickAt, until: tickAt }];
}

/** The schedule's first open tick after `time`. Null where only a run or a hand-over gives the next. */
export function scheduledTickAfter(task: Task, time: number): number | null {
  const { tickAt } = task;
  if (tickAt === null || tickAt > time || task.schedule.type === 'once') return tickAt;
  const cadence = cadenceOf(effectiveSchedule(task));
  return cadence ? tickAfter(cadence, tickAt, time) : null;
}

/** The part of some ranges that lies up to and including `time`. */
export function rangesUpTo(ranges: readonly TickRange[], time: number): TickRange[] {
  return ranges
    .filter(({ first }) => first <= time)
    .map((range) => ({ ...range, until: Math.min(range.until, time) }));
}

/** The part of some ranges that lies after `time`. */
export function rangesAfter(ranges: readonly TickRange[], time: number): readonly TickRange[] {
  if (ranges.length === 0) return ranges;
  return ranges.flatMap((range) => {
    if (range.first > time) return range;
    const first = range.cadence ? tickAfter(range.cadence, range.first, time) : null;
    return first !== null && first <= range.until ? { ...range, first } : [];
  });
}

/**
 * Counts all ticks of some ranges but the newest `keep`, and gives the oldest of those that it keeps.
 * Each range gives a span of its own, as the ticks of a pause may lie between two.
 */
export function dropTicks(
  ranges: readonly TickRange[],
  keep: number,
): { dropped: TickSpan[]; firstKept: number | null } {
  const dropped: TickSpan[] = [];
  let firstKept: number | null = null;
  let room = keep;
  for (const range of ranges.toReversed()) {
    const count = countOf(range);
    const kept = Math.min(room, count);
    room -= kept;
    if (kept === count) {
      firstKept = range.first;
      continue;
    }
    const split = range.cadence && splitTicks(range.cadence, range.first, range.until, kept);
    firstKept = split?.firstKept ?? firstKept;
    dropped.unshift({
      first: range.first,
      last: split?.lastDropped ?? range.first,
      count: count - kept,
    });
  }
  return { dropped, firstKept };
}

/** All ticks of some ranges, counted. */
export function spansOf(ranges: readonly TickRange[]): TickSpan[] {
  return dropTicks(ranges, 0).dropped;
}

/** One tick as a span. */
export function spanOfTick(tick: number): TickSpan {
  return { first: tick, last: tick, count: 1 };
}

function countOf({ first, until, cadence }: TickRange): number {
  // Nearly always there is just the one, and counting costs more than finding the next.
  if (cadence === undefined || (nextTick(cadence, first) ?? Infinity) > until) return 1;
  return splitTicks(cadence, first, until, 0).dropped;
}
