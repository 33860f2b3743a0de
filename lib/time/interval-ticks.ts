import { applyCalendar } from './calendar.js';
import { dayOf, fromWall, rulesOfZone } from './date-time.js';
import {
  countDays,
  DAY_MS,
  daysBetween,
  type DaySet,
  LAST_DAY,
  monthOf,
  startOfMonth,
} from './days.js';
import type { TickSeries, WallClockCadence } from './tick-series.js';

/** A tick every so many days or months, on a zone's wall clock. */
export interface IntervalCadence extends WallClockCadence {
  readonly unit: 'days' | 'months';
  readonly step: number;
  /** The first tick. */
  readonly from: number;
  /** The wall-clock time that all ticks are counted from. Daylight saving may have skipped it. */
  readonly anchor: number;
}

/** Returns the ticks of an interval. Each is computed from the anchor, so none drifts and none costs more. */
export function intervalTicks(cadence: IntervalCadence): TickSeries {
  const { anchor, from, until, timeZone, firstDay = -Infinity } = cadence;
  const zone = rulesOfZone(timeZone);
  const anchorDay = Math.floor(anchor / DAY_MS);
  // The first tick may be the second occurrence of a time that daylight saving repeats.
  const tickOn = (day: number): number =>
    day === anchorDay ? from : fromWall(anchor + (day - anchorDay) * DAY_MS, zone);
  /** Returns the first day whose time of day comes after an instant. A clock change can delay one by a day. */
  const dayAfter = (instant: number): number => {
    let day = dayOf(instant, timeZone) - 1;
    while (tickOn(day) <= instant) day++;
    return day;
  };

  const { indexFrom, dayAt } = stepsOf(cadence, anchorDay);
  const lastDay = until === undefined ? LAST_DAY : Math.min(dayAfter(until) - 1, LAST_DAY);
  const unmoved = daysBetween((day) => dayAt(indexFrom(day)), firstDay, lastDay);
  const days: DaySet = applyCalendar(unmoved, cadence);

  const next = (after: number): number | null => {
    const day = days(dayAfter(after));
    return day === Infinity ? null : tickOn(day);
  };
  return {
    next,
    between(after, end) {
      const ticks: number[] = [];
      for (let tick = next(after); tick !== null && tick <= end; tick = next(tick))
        ticks.push(tick);
      return { count: ticks.length, nth: (n) => ticks[n - 1]! };
    },
    count(after, end, limit) {
      const [first, last] = [dayAfter(after), dayAfter(end) - 1];
      if (cadence.calendar) return countDays(days, first, last, limit);
      const count = indexFrom(Math.min(last, lastDay) + 1) - indexFrom(Math.max(first, firstDay));
      return Math.max(0, Math.min(count, limit));
    },
  };
}

interface Steps {
  /** Returns the day of a step. The anchor's day is step 0. */
  readonly dayAt: (index: number) => number;
  /** Returns the first step that falls on a day or later. */
  readonly indexFrom: (day: number) => number;
}

function stepsOf({ unit, step }: IntervalCadence, anchorDay: number): Steps {
  if (unit === 'days') {
    return {
      dayAt: (index) => anchorDay + index * step,
      indexFrom: (day) => Math.max(0, Math.ceil((day - anchorDay) / step)),
    };
  }
  const anchorMonth = monthOf(anchorDay);
  const daysIntoMonth = anchorDay - startOfMonth(anchorMonth);
  const dayAt = (index: number): number => {
    const month = anchorMonth + index * step;
    return Math.min(startOfMonth(month) + daysIntoMonth, startOfMonth(month + 1) - 1);
  };
  return {
    dayAt,
    indexFrom(day) {
      if (day <= anchorDay) return 0;
      const index = Math.ceil((monthOf(day) - anchorMonth) / step);
      return dayAt(index) < day ? index + 1 : index;
    },
  };
}
