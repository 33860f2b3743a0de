import { show } from '../../support/show.js';
import { checkCount } from '../../support/validation.js';
import {
  type DateTime,
  describeTime,
  instantOf,
  lastInstantOf,
  parseTime,
  type StoredTime,
} from '../../time/date-time.js';
import { processZone } from '../../time/zone.js';

/** When a recurring schedule begins and ends. Once its last tick has ended, the task is `done`. */
export interface ScheduleBounds {
  /** The earliest tick. One in the past anchors the ticks, and those before the task was made do not run. */
  startAt?: DateTime;
  /** The latest tick. A day alone lasts to its end. */
  endAt?: DateTime;
  /** How many ticks there are from `startAt`, whether they ran, failed or were missed. */
  times?: number;
}

/** The key that marks a `startAt` as past by the caller's clock. It is a symbol, so it is not stored. */
const HAS_STARTED = Symbol('has started');

// A clock that is further ahead of the database's is wrong, and must not cost a tick.
const LARGEST_SKEW_MS = 60_000;

/** Checked `ScheduleBounds`, with the zone that their wall-clock times are read in. */
export interface StoredBounds {
  timeZone?: string;
  startAt?: StoredTime;
  endAt?: StoredTime;
  times?: number;
  [HAS_STARTED]?: number;
}

/** The keys of `ScheduleBounds`. */
export const BOUND_KEYS = ['startAt', 'endAt', 'times'] as const;

/** Checks the bounds in a user's schedule. */
export function parseBounds(given: Record<string, unknown>, timeZone?: string): StoredBounds {
  const startAt =
    given.startAt === undefined ? undefined : parseTime(given.startAt, 'startAt', 'start');
  const endAt = given.endAt === undefined ? undefined : parseTime(given.endAt, 'endAt', 'end');
  const times = given.times === undefined ? undefined : checkCount(given.times, 'times');
  if (startAt === undefined) {
    if (times !== undefined) throw new Error(`times ${times} needs a startAt to count from`);
    return { endAt };
  }
  if (given.initialDelay !== undefined) {
    throw new Error('startAt and initialDelay both say when the schedule begins; give one of them');
  }
  const bounds = { startAt, endAt, times };
  const { from, until } = rangeOf({ ...bounds, timeZone: timeZone ?? processZone() });
  if (until !== undefined && until < from!) {
    throw new Error(`endAt ${show(given.endAt)} is before startAt ${show(given.startAt)}`);
  }
  return bounds;
}

/** Returns the bounds in epoch milliseconds. */
export function rangeOf(bounds: StoredBounds): { from?: number; until?: number } {
  const { startAt, endAt, timeZone = 'UTC' } = bounds;
  return {
    from: startAt === undefined ? undefined : instantOf(startAt, timeZone),
    until: endAt === undefined ? undefined : lastInstantOf(endAt, timeZone),
  };
}

/**
 * Notes that a `startAt` has passed by the caller's clock, if it has. Whether the first tick of
 * `startAt: new Date()` runs would otherwise depend on which clock is a millisecond ahead.
 */
export function noteIfStarted<T extends StoredBounds>(bounds: T, callerNow: number): T {
  const { startAt } = bounds;
  return typeof startAt === 'number' && startAt <= callerNow
    ? { ...bounds, [HAS_STARTED]: startAt }
    : bounds;
}

/** Returns `now`, or a `startAt` that is a little later and has passed for the caller, plus `margin`. */
export function presentFor(bounds: StoredBounds, now: number, margin = 0): number {
  const startAt = bounds[HAS_STARTED];
  return startAt === undefined || startAt > now + LARGEST_SKEW_MS
    ? now
    : Math.max(now, startAt + margin);
}

/** Whether a bound is a wall-clock time, and so depends on a zone. */
export function hasWallClockBound({ startAt, endAt }: StoredBounds): boolean {
  return typeof startAt === 'string' || typeof endAt === 'string';
}

/** Returns the bounds in words, as clauses. */
export function describeBounds({ startAt, endAt, times, timeZone }: StoredBounds): string[] {
  const words = (time: StoredTime, edge: 'start' | 'end'): string =>
    describeTime(time, timeZone ?? 'UTC', edge) +
    (timeZone || typeof time === 'string' ? '' : ' UTC');
  return [
    ...(startAt === undefined ? [] : [`from ${words(startAt, 'start')}`]),
    ...(endAt === undefined ? [] : [`until ${words(endAt, 'end')}`]),
    ...(times === undefined ? [] : [times === 1 ? 'once' : `${times} times`]),
  ];
}
