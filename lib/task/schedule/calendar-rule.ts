import { show } from '../../support/show.js';
import { checkChoice } from '../../support/validation.js';
import type { CalendarRule, OnHoliday } from '../../time/calendar.js';
import { parseCalendarName } from '../../time/calendar-definition.js';
import type { CalendarVersion } from '../calendars/version.js';

/** How a schedule follows a calendar. */
export interface CalendarOptions {
  /** The name of a calendar, from the module's `calendars`, `setCalendar` or the calendar table. */
  calendar?: string;
  /**
   * A tick on a day that is not worked is dropped (`'skip'`, the default), or runs on the `'next'` or
   * `'previous'` business day, at the same time of day.
   */
  onHoliday?: OnHoliday;
  /** The cron ticks only on this business day of each month: 1 is the first, and -1 the last. */
  businessDay?: number;
}

// These keys are symbols, so that a schedule's JSON leaves them out: a changed calendar is no other schedule.

/** The key of the calendar's version that a schedule's ticks are computed with. */
export const VERSION = Symbol('calendar version');
/** The key of the cadence's `firstDay`, which `effectiveSchedule` takes from the task's notes. */
export const FIRST_DAY = Symbol('first day');

/** Checked `CalendarOptions`. */
export interface StoredCalendarRule extends CalendarOptions {
  [VERSION]?: CalendarVersion;
  [FIRST_DAY]?: number;
}

/** The keys of `CalendarOptions`. */
export const CALENDAR_KEYS = ['calendar', 'onHoliday', 'businessDay'] as const;

const LONGEST_MONTH = 31;
const ORDINALS = new Intl.PluralRules('en', { type: 'ordinal' });
const SUFFIXES: Record<string, string> = { one: 'st', two: 'nd', few: 'rd' };

/** Checks how a user's schedule follows a calendar. Whether the calendar exists is checked later. */
export function parseCalendarRule(given: Record<string, unknown>): CalendarOptions {
  const { onHoliday, businessDay } = given;
  if (given.calendar === undefined) {
    const key = CALENDAR_KEYS.find((it) => given[it] !== undefined);
    if (key !== undefined) throw new Error(`${key} ${show(given[key])} needs a calendar`);
    return {};
  }
  const calendar = parseCalendarName(given.calendar);
  if (businessDay === undefined) {
    const choice = checkChoice(onHoliday ?? 'skip', ['skip', 'next', 'previous'], 'onHoliday');
    return { calendar, onHoliday: choice };
  }
  if (onHoliday !== undefined) {
    throw new Error(`businessDay is never a holiday, so onHoliday ${show(onHoliday)} cannot apply`);
  }
  const size = Number.isInteger(businessDay) ? Math.abs(businessDay as number) : 0;
  if (size >= 1 && size <= LONGEST_MONTH) return { calendar, businessDay: businessDay as number };
  throw new Error(
    `no month has the businessDay ${show(businessDay)}: count from 1 for the first, or from -1 for the last`,
  );
}

/** Returns the part of a cadence that comes from the calendar. */
export function cadenceRuleOf(rule: StoredCalendarRule): CalendarRule & { firstDay?: number } {
  if (rule.calendar === undefined) return {};
  const { onHoliday, businessDay, [VERSION]: version, [FIRST_DAY]: firstDay } = rule;
  if (version === undefined) throw new Error(`the calendar ${show(rule.calendar)} is not stored`);
  return { calendar: version.calendar, onHoliday, businessDay, firstDay };
}

/** Returns the rule in words, as clauses. */
export function describeCalendarRule({
  calendar,
  onHoliday,
  businessDay,
}: CalendarOptions): string[] {
  if (calendar === undefined) return [];
  const where = `in the calendar ${show(calendar)}`;
  if (businessDay !== undefined)
    return [`on the ${ordinal(businessDay)} business day of the month ${where}`];
  if (onHoliday === 'skip') return [`only on business days ${where}`];
  return [`or on the ${onHoliday} business day ${where}`];
}

function ordinal(n: number): string {
  if (n === -1) return 'last';
  const size = Math.abs(n);
  return `${size}${SUFFIXES[ORDINALS.select(size)] ?? 'th'}${n < 0 ? ' to last' : ''}`;
}
