// When a calendar changes, the ticks that have passed must stay passed, and the waiting tick must not be
// lost, although either may now fall on another day.
import { nextTick } from './cadence.js';
import { type Calendar, firstDayMovedTo, movedDay, movesTicks } from './calendar.js';
import type { CronCadence } from './cron-ticks.js';
import { dayOf, fromWall, rulesOfZone } from './date-time.js';
import { DAY_MS, monthOf, startOfMonth } from './days.js';
import type { IntervalCadence } from './interval-ticks.js';

type DayCadence = CronCadence | IntervalCadence;
type OpenCadence = DayCadence & { readonly firstDay: number };

/** How far a cadence has come. */
export interface Progress {
  /** Its ticks up to this time have passed. */
  readonly now: number;
  /** The first tick after that. */
  readonly waiting: number | null;
  /** The latest tick that has run or is owed, under any earlier calendar too. */
  readonly lastTick: number;
}

/** Where a cadence goes on under a new calendar. */
export interface Continuation {
  /** The next tick. It is in the past if the calendar has moved the waiting tick there. */
  readonly tick: number | null;
  /** The cadence's new `firstDay`. */
  readonly firstDay: number | undefined;
}

/** The days whose ticks are still open, as they are before a calendar moves them. */
interface OpenDays {
  readonly first: number;
  /** The first day after those that make up the waiting tick, if the new calendar can move that tick. */
  readonly afterWaiting?: number;
}

/**
 * Continues a cadence under another calendar. Returns undefined if the day of the waiting tick
 * has to end under the old calendar first.
 */
export function continueUnder(
  calendar: Calendar,
  old: DayCadence,
  progress: Progress,
): Continuation | undefined {
  const { waiting, now } = progress;
  const { timeZone } = old;
  // Under `'skip'` no tick changes its day, so only the future changes.
  if (!movesTicks(old) && old.businessDay === undefined) {
    return { tick: nextTick({ ...old, calendar }, now), firstDay: old.firstDay };
  }
  const open = (movesTicks(old) ? openDays : openMonths)(old, waiting, now);
  const firstDay = Math.max(open.first, old.firstDay ?? -Infinity);
  // Moving ticks makes no new ones.
  if (waiting === null && movesTicks(old)) return { tick: null, firstDay };
  const cadence = { ...old, calendar, firstDay };
  if (waiting === null || open.afterWaiting === undefined) {
    return { tick: nextTick(cadence, now), firstDay };
  }

  const hasBegun = firstTickFrom(old, dayOf(waiting, timeZone)) !== waiting;
  if (!hasBegun) return { tick: firstNewTick(cadence, old, progress), firstDay };
  return continueDay(cadence, old, { ...progress, waiting }, open.afterWaiting);
}

/** Continues a day of which some ticks have passed. They stay together, so that none runs twice. */
function continueDay(
  cadence: OpenCadence,
  old: DayCadence,
  progress: Progress & { readonly waiting: number },
  afterWaiting: number,
): Continuation | undefined {
  const { waiting } = progress;
  const dayOfTick = (tick: number | null): number =>
    tick === null ? NaN : dayOf(tick, old.timeZone);
  const newDay = dayOfTick(firstTickOf(cadence));
  if (newDay === dayOfTick(waiting)) return { tick: waiting, firstDay: cadence.firstDay };
  const later = { ...cadence, firstDay: afterWaiting };
  const isMerged =
    newDay === dayOfTick(firstTickOf(later)) ||
    (newDay < dayOfTick(waiting) && newDay === dayOfTick(firstTickFrom(old, newDay)));
  if (!isMerged) return undefined;
  return { tick: firstNewTick(later, old, progress), firstDay: afterWaiting };
}

/** Returns the first tick, apart from those that land on or before one that has passed, and so merge with it. */
function firstNewTick(
  cadence: OpenCadence,
  old: DayCadence,
  { now, lastTick }: Progress,
): number | null {
  const isMerged = (tick: number): boolean =>
    tick <= lastTick || (nextTick(old, tick - 1) ?? Infinity) <= now;
  let tick = firstTickOf(cadence);
  while (tick !== null && isMerged(tick)) tick = nextTick(cadence, tick);
  return tick;
}

/** The days whose ticks were moved to today or earlier have passed, unless the waiting tick is today's. */
function openDays(old: DayCadence, waiting: number | null, now: number): OpenDays {
  const tomorrow = dayOf(now, old.timeZone) + 1;
  if (waiting === null) return { first: firstDayMovedTo(old, tomorrow) };
  const day = dayOf(waiting, old.timeZone);
  return {
    first: firstDayMovedTo(old, Math.min(day, tomorrow)),
    afterWaiting: firstDayMovedTo(old, day + 1),
  };
}

/** Under `businessDay`, a month has its ticks once, on whichever day. */
function openMonths(old: DayCadence, waiting: number | null, now: number): OpenDays {
  const month = monthOf(dayOf(now, old.timeZone));
  const [start, end] = [startOfMonth(month), startOfMonth(month + 1)];
  if (waiting !== null && dayOf(waiting, old.timeZone) < end) {
    return { first: start, afterWaiting: end };
  }
  const hasPassed = (firstTickFrom(old, start) ?? Infinity) <= now;
  return { first: hasPassed ? end : start };
}

function firstTickOf(cadence: OpenCadence): number | null {
  const { firstDay, onHoliday } = cadence;
  return firstTickFrom(cadence, onHoliday === 'previous' ? movedDay(cadence, firstDay) : firstDay);
}

function firstTickFrom(cadence: DayCadence, day: number): number | null {
  return nextTick(cadence, fromWall(day * DAY_MS, rulesOfZone(cadence.timeZone)) - 1);
}
