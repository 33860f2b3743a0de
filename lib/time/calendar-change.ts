// When a calendar changes, the ticks that have passed must stay passed, and the waiting tick must not be
// lost, although either may now fall on another day.
import { nextTick } from './cadence.js';
import { type Calendar, firstDayMovedTo, movedDay, movesTicks } from './calendar.js';
import type { CronCadence } from './cron-ticks.js';
import { dayOf, fromWall, rulesOfZone, wallOf } from './date-time.js';
import { DAY_MS, monthOf, startOfMonth } from './days.js';
import type { IntervalCadence } from './interval-ticks.js';

type DayCadence = CronCadence | IntervalCadence;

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

/** Continues a cadence under another calendar. Its ticks up to `now` have passed, and `waiting` is next. */
export function continueUnder(
  calendar: Calendar,
  old: DayCadence,
  waiting: number | null,
  now: number,
): Continuation {
  const { timeZone } = old;
  // Under `'skip'` no tick changes its day, so only the future changes.
  if (!movesTicks(old) && old.businessDay === undefined) {
    return { tick: nextTick({ ...old, calendar }, now), firstDay: old.firstDay };
  }
  if (waiting === null && movesTicks(old)) return { tick: null, firstDay: old.firstDay };
  const open = movesTicks(old) ? daysMovedTo(old, waiting!) : openMonths(old, waiting, now);
  const firstDay = Math.max(open.first, old.firstDay ?? -Infinity);
  const cadence = { ...old, calendar, firstDay };
  if (waiting === null || open.afterWaiting === undefined) {
    return { tick: nextTick(cadence, now), firstDay };
  }

  let tick = firstTickOf(cadence);
  const waitingDay = dayOf(waiting, timeZone);
  if (tick !== null && nextTick(old, startOfDay(waitingDay, timeZone) - 1) !== waiting) {
    // The earlier times of that day have passed. On the new day, only other days' ticks bring them back.
    const shift = (dayOf(tick, timeZone) - waitingDay) * DAY_MS;
    const rest = nextTick(
      cadence,
      fromWall(wallOf(waiting, timeZone) + shift, rulesOfZone(timeZone)) - 1,
    );
    const others = firstTickOf({ ...cadence, firstDay: open.afterWaiting });
    tick = others === null || (rest !== null && rest < others) ? rest : others;
  }
  // A tick that lands on or before one that has passed has merged with it.
  while (tick !== null && (nextTick(old, tick - 1) ?? Infinity) <= now) {
    tick = nextTick(cadence, tick);
  }
  return { tick, firstDay };
}

function daysMovedTo(old: DayCadence, waiting: number): OpenDays {
  const day = dayOf(waiting, old.timeZone);
  return { first: firstDayMovedTo(old, day), afterWaiting: firstDayMovedTo(old, day + 1) };
}

/** Under `businessDay`, a month has its ticks once, on whichever day. */
function openMonths(old: DayCadence, waiting: number | null, now: number): OpenDays {
  const month = monthOf(dayOf(now, old.timeZone));
  const [start, end] = [startOfMonth(month), startOfMonth(month + 1)];
  if (waiting !== null && dayOf(waiting, old.timeZone) < end) {
    return { first: start, afterWaiting: end };
  }
  const hasPassed = (nextTick(old, startOfDay(start, old.timeZone) - 1) ?? Infinity) <= now;
  return { first: hasPassed ? end : start };
}

function firstTickOf(cadence: DayCadence & { firstDay: number }): number | null {
  const { firstDay, timeZone } = cadence;
  const earliestDay = cadence.onHoliday === 'previous' ? movedDay(cadence, firstDay) : firstDay;
  return nextTick(cadence, startOfDay(earliestDay, timeZone) - 1);
}

function startOfDay(day: number, timeZone: string): number {
  return fromWall(day * DAY_MS, rulesOfZone(timeZone));
}
