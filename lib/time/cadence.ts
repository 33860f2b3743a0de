import { clipCalendar } from './calendar.js';
import { type CronCadence, cronTicks } from './cron-ticks.js';
import { dayOf } from './date-time.js';
import { type IntervalCadence, intervalTicks } from './interval-ticks.js';
import type { TickSeries } from './tick-series.js';

/** The source of a recurring task's ticks: a cron, an interval of days or months, or a fixed period. */
export type Cadence = CronCadence | IntervalCadence | RateCadence;

/** A period in milliseconds. It has no phase of its own, so `after` must always be one of its ticks. */
interface RateCadence {
  readonly every: number;
  /** The latest tick. */
  readonly until?: number;
}

/** Consecutive ticks, split into the dropped and the kept. Times are epoch milliseconds. */
export interface TickSplit {
  /** How many of the oldest ticks were dropped. */
  dropped: number;
  lastDropped: number | null;
  firstKept: number | null;
}

/** The first tick strictly after `after`, or null if there is none. Times are epoch milliseconds. */
export function nextTick(cadence: Cadence, after: number): number | null {
  return seriesOf(cadence).next(after);
}

/** Counts the tick `first` and all that follow it up to and including `until`, and stops at `limit`. */
export function countTicks(cadence: Cadence, first: number, until: number, limit: number): number {
  if (first >= until || limit === 1) return 1;
  const series = seriesOf(cadence);
  if ((series.next(first) ?? Infinity) > until) return 1;
  const following = series.count?.(first, until, limit) ?? series.between(first, until).count;
  return Math.min(1 + following, limit);
}

/** Returns the tick number `n` of those from the tick `first` to `until`, or undefined if there are fewer. */
export function nthTick(
  cadence: Cadence,
  first: number,
  until: number,
  n: number,
): number | undefined {
  if (n === 1) return first;
  const following = seriesOf(cadence).between(first, until);
  return following.count >= n - 1 ? following.nth(n - 1) : undefined;
}

/** Of the tick `first` and all that follow it up to and including `until`, keeps the newest `keep`. */
export function splitTicks(
  cadence: Cadence,
  first: number,
  until: number,
  keep: number,
): TickSplit {
  const following = seriesOf(cadence).between(first, until);
  const dropped = Math.max(0, 1 + following.count - keep);
  const tickAt = (index: number): number => (index === 0 ? first : following.nth(index));
  return {
    dropped,
    lastDropped: dropped === 0 ? null : tickAt(dropped - 1),
    firstKept: keep === 0 ? null : tickAt(dropped),
  };
}

/** Returns a cadence with the same ticks from `first` to `until`, and a calendar small enough to store. */
export function clipCadence(cadence: Cadence, first: number, until: number): Cadence {
  if ('every' in cadence || cadence.calendar === undefined) return cadence;
  const [firstDay, lastDay] = [dayOf(first, cadence.timeZone), dayOf(until, cadence.timeZone)];
  return { ...cadence, calendar: clipCalendar(cadence.calendar, firstDay, lastDay) };
}

function seriesOf(cadence: Cadence): TickSeries {
  if ('cron' in cadence) return cronTicks(cadence);
  return 'every' in cadence ? rateTicks(cadence) : intervalTicks(cadence);
}

function rateTicks({ every, until: latest = Infinity }: RateCadence): TickSeries {
  return {
    next: (after) => (after + every <= latest ? after + every : null),
    between: (after, until) => ({
      count: Math.max(0, Math.floor((Math.min(until, latest) - after) / every)),
      nth: (n) => after + n * every,
    }),
  };
}
