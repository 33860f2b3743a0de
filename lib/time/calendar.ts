// A calendar changes only on which days a schedule ticks, and never at what time of day.
import { type DaySet, LAST_DAY, monthOf, startOfMonth, weekdayOf } from './days.js';
import { firstWhere } from './zone-rules.js';

/** Which days are business days. The lists are in ascending order, and no day is in both. */
export interface Calendar {
  /** The days of the week that are not worked, with Sunday as 0. It never has all seven. */
  readonly weekend: readonly number[];
  readonly holidays: readonly number[];
  /** The days of the weekend that are worked. */
  readonly workdays: readonly number[];
}

/** What happens to a tick on a day that is no business day. */
export type OnHoliday = 'skip' | 'next' | 'previous';

/** A calendar, and how a schedule uses it. */
export interface CalendarRule {
  readonly calendar?: Calendar;
  readonly onHoliday?: OnHoliday;
  /** Only this business day of each month has ticks. A negative number counts from the month's end. */
  readonly businessDay?: number;
}

/** The most holidays and workdays in one calendar. */
export const MAX_CALENDAR_DAYS = 20_000;

// A schedule may never meet a business day, so each search ends. It first passes all that a calendar
// can list, and then more years than it takes for the days of the week to repeat.
const MOST_DAYS_TRIED = MAX_CALENDAR_DAYS + 5000;
const MOST_MONTHS_TRIED = 1200;

/** Whether a day is worked. */
function isBusinessDay({ weekend, holidays, workdays }: Calendar, day: number): boolean {
  return weekend.includes(weekdayOf(day)) ? includes(workdays, day) : !includes(holidays, day);
}

/** Returns the day if it is worked, or else the next (`step` 1) or previous (-1) business day. */
function nearestBusinessDay(calendar: Calendar, day: number, step: 1 | -1): number {
  while (!isBusinessDay(calendar, day)) day += step;
  return day;
}

/** Whether the rule moves ticks to other days, and does not just drop some. */
export function movesTicks({ calendar, onHoliday = 'skip' }: CalendarRule): boolean {
  return calendar !== undefined && onHoliday !== 'skip';
}

/** Returns the day on which the ticks of a day run, under a rule that `movesTicks`. */
export function movedDay({ calendar, onHoliday }: CalendarRule, day: number): number {
  return nearestBusinessDay(calendar!, day, onHoliday === 'next' ? 1 : -1);
}

/** Returns the first day whose ticks run on `day` or later, under a rule that `movesTicks`. */
export function firstDayMovedTo({ calendar, onHoliday }: CalendarRule, day: number): number {
  if (onHoliday === 'next') return nearestBusinessDay(calendar!, day - 1, -1) + 1;
  return nearestBusinessDay(calendar!, day, 1);
}

/** Returns the days on which a schedule ticks, given the days that it has without a calendar. */
export function applyCalendar(days: DaySet, rule: CalendarRule): DaySet {
  const { calendar, businessDay } = rule;
  if (calendar === undefined) return days;
  if (businessDay !== undefined) return onNthBusinessDay(days, calendar, businessDay);
  if (!movesTicks(rule)) return onBusinessDays(days, calendar);
  return (from) => {
    const day = days(firstDayMovedTo(rule, from));
    const moved = day === Infinity ? day : movedDay(rule, day);
    return moved > LAST_DAY ? Infinity : moved;
  };
}

/** Returns the part of a calendar that decides the ticks from the day `first` to the day `last`. */
export function clipCalendar(calendar: Calendar, first: number, last: number): Calendar {
  const from = nearestBusinessDay(calendar, startOfMonth(monthOf(first)) - 1, -1);
  const to = nearestBusinessDay(calendar, startOfMonth(monthOf(last) + 1), 1);
  const clip = (days: readonly number[]): number[] =>
    days.slice(indexFrom(days, from), indexFrom(days, to + 1));
  const { weekend, holidays, workdays } = calendar;
  return { weekend, holidays: clip(holidays), workdays: clip(workdays) };
}

function onBusinessDays(days: DaySet, calendar: Calendar): DaySet {
  return (from) => {
    let day = days(from);
    for (let tried = 0; day !== Infinity && tried < MOST_DAYS_TRIED; tried++) {
      if (isBusinessDay(calendar, day)) return day;
      day = days(day + 1);
    }
    return Infinity;
  };
}

function onNthBusinessDay(days: DaySet, calendar: Calendar, nth: number): DaySet {
  return (from) => {
    let next = days(from);
    for (let tried = 0; next !== Infinity && tried < MOST_MONTHS_TRIED; tried++) {
      const month = monthOf(next);
      const day = nthBusinessDay(calendar, month, nth);
      if (day !== undefined && day >= next && days(day) === day) return day;
      next = days(startOfMonth(month + 1));
    }
    return Infinity;
  };
}

function nthBusinessDay(calendar: Calendar, month: number, nth: number): number | undefined {
  const [first, last] = [startOfMonth(month), startOfMonth(month + 1) - 1];
  let left = Math.abs(nth);
  for (let day = nth > 0 ? first : last; day >= first && day <= last; day += Math.sign(nth)) {
    if (isBusinessDay(calendar, day) && --left === 0) return day;
  }
  return undefined;
}

function includes(days: readonly number[], day: number): boolean {
  return days[indexFrom(days, day)] === day;
}

function indexFrom(days: readonly number[], day: number): number {
  return firstWhere(0, days.length, (index) => days[index]! >= day);
}
