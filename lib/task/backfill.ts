// A backfill is a list of past ticks on the task's own row. The row's claim therefore runs them one at a
// time, and never beside another run of that row.
import type { Backfill, NextAttempt } from './task.js';

/** The most ticks that wait in one task's backfill. */
export const MAX_BACKFILL_TICKS = 10_000;

/** Returns a backfill that makes the attempt `next`, and then runs the `later` ticks in that order. */
function backfillOf(next: NextAttempt, later: readonly number[]): Backfill {
  const gaps: [number, number][] = [];
  let previous = next.scheduledAt;
  for (const tick of later) {
    const last = gaps.at(-1);
    if (last?.[0] === tick - previous) last[1]++;
    else gaps.push([tick - previous, 1]);
    previous = tick;
  }
  return { next, gaps };
}

/** Returns the first attempt at a tick of a backfill. */
function firstAttemptAt(scheduledAt: number, at: number): NextAttempt {
  return { scheduledAt, attempt: 1, at, losses: 0, recovery: false };
}

/** Returns the ticks of a backfill, in the order in which they run. */
export function ticksOfBackfill(backfill: Backfill | null): number[] {
  if (backfill === null) return [];
  const ticks = [backfill.next.scheduledAt];
  for (const [gap, count] of backfill.gaps) {
    for (let index = 0; index < count; index++) ticks.push(ticks.at(-1)! + gap);
  }
  return ticks;
}

/** Whether a backfill's first tick waits for a further attempt. */
export function hasBegunFirstTick(backfill: Backfill | null): boolean {
  return backfill !== null && (backfill.next.attempt > 1 || backfill.next.recovery);
}

/** Counts the ticks of a backfill. */
export function sizeOfBackfill({ gaps }: Backfill): number {
  return gaps.reduce((sum, [, count]) => sum + count, 1);
}

/** Returns the backfill without its first tick, due at `at`. Null if that was its last. */
export function withoutFirstTick({ next, gaps }: Backfill, at: number): Backfill | null {
  const [first, ...rest] = gaps;
  if (first === undefined) return null;
  const [gap, count] = first;
  return {
    next: firstAttemptAt(next.scheduledAt + gap, at),
    gaps: count > 1 ? [[gap, count - 1], ...rest] : rest,
  };
}

/** Returns the backfill without a tick that has not begun in it. */
export function withoutTick(backfill: Backfill, tick: number): Backfill | null {
  const { next } = backfill;
  if (next.scheduledAt === tick)
    return hasBegunFirstTick(backfill) ? backfill : withoutFirstTick(backfill, next.at);
  const later = ticksOfBackfill(backfill).slice(1);
  return later.includes(tick)
    ? backfillOf(
        next,
        later.filter((it) => it !== tick),
      )
    : backfill;
}

/** Adds ticks to a backfill, oldest first. With `keepsFirst`, its first tick stays in front, as it has begun. */
export function withTicks(
  backfill: Backfill | null,
  added: readonly number[],
  at: number,
  keepsFirst: boolean,
): Backfill | null {
  const begun = keepsFirst ? backfill?.next : undefined;
  const ticks = [...new Set([...ticksOfBackfill(backfill), ...added])]
    .filter((tick) => tick !== begun?.scheduledAt)
    .sort((a, b) => a - b);
  if (begun) return backfillOf(begun, ticks);
  return ticks.length === 0 ? null : backfillOf(firstAttemptAt(ticks[0]!, at), ticks.slice(1));
}
