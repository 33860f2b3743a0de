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

/** Counts all ticks of some ranges but the newest `keep`, and gives the oldest of those that it keeps. */
export function dropTicks(
  ranges: readonly TickRange[],
  keep: number,
): { dropped: TickSpan | null; firstKept: number | null } {
  let dropped: TickSpan | null = null;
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
    const last = split?.lastDropped ?? range.first;
    dropped = joinSpans({ first: range.first, last, count: count - kept }, dropped);
  }
  return { dropped, firstKept };
}

/** All ticks of some ranges as one span, or null if there are none. */
export function spanOf(ranges: readonly TickRange[]): TickSpan | null {
  return dropTicks(ranges, 0).dropped;
}

/** Some consecutive ticks, and the tick after them, as one span. */
export function spanEndingWith(earlier: TickSpan | null, tick: number): TickSpan {
  return { first: earlier?.first ?? tick, last: tick, count: (earlier?.count ?? 0) + 1 };
}

function joinSpans(earlier: TickSpan, later: TickSpan | null): TickSpan {
  return later ? { ...later, first: earlier.first, count: earlier.count + later.count } : earlier;
}

function countOf({ first, until, cadence }: TickRange): number {
  // Nearly always there is just the one, and counting costs more than finding the next.
  if (cadence === undefined || (nextTick(cadence, first) ?? Infinity) > until) return 1;
  return splitTicks(cadence, first, until, 0).dropped;
}
