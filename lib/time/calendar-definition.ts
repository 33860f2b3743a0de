import { checking, showSome } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkKeys, checkName } from '../support/validation.js';
import { type Calendar, MAX_CALENDAR_DAYS } from './calendar.js';
import { WEEKDAYS } from './cron-fields.js';
import { parseDay } from './date-time.js';
import { formatDay } from './days.js';

/** Which days are business days. Days are read in the zone of the task that uses the calendar. */
export interface CalendarDefinition {
  /** The days of the week that are not worked, such as `'FRI'` or `'Friday'`. Default: Saturday and Sunday. */
  weekend?: readonly string[];
  /** The other days that are not worked, such as `'2027-02-08'`. */
  holidays?: readonly string[];
  /** The days of the weekend that are worked. */
  workdays?: readonly string[];
}

/** The calendar of an empty definition. */
export const DEFAULT_CALENDAR: Calendar = { weekend: [0, 6], holidays: [], workdays: [] };

const MAX_NAME_LENGTH = 100;
const WEEKDAY_NAMES = 'SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY'.split(' ');

/** Checks the name of a calendar, and removes the spaces around it. */
export function parseCalendarName(value: unknown): string {
  const name = typeof value === 'string' ? value.trim() : value;
  return checkName(name, 'name of a calendar', MAX_NAME_LENGTH);
}

/** Checks a user's calendar. */
export function parseCalendar(input: unknown): Calendar {
  const given = checkKeys(input, ['weekend', 'holidays', 'workdays'], 'the calendar');
  const weekend = sorted(listOf(given.weekend ?? ['SAT', 'SUN'], 'weekend').map(parseWeekday));
  if (weekend.length === WEEKDAYS.length) {
    throw new Error(`the weekend ${show(given.weekend)} leaves no working day in the week`);
  }
  const [holidays, workdays] = (['holidays', 'workdays'] as const).map((key) =>
    sorted(listOf(given[key] ?? [], key).map((day) => parseDay(day, `day in ${key}`))),
  ) as [number[], number[]];
  checkCalendarSize(holidays.length + workdays.length);
  const worked = new Set(workdays);
  const both = holidays.find((day) => worked.has(day));
  if (both !== undefined) throw new Error(`${formatDay(both)} is in both holidays and workdays`);
  return { weekend, holidays, workdays };
}

/** Checks the `calendars` option. */
export function parseCalendars(input: unknown): Map<string, Calendar> {
  const calendars = new Map<string, Calendar>();
  for (const [key, definition] of calendarEntries(input)) {
    if (calendars.has(key)) throw new Error(`calendars has ${show(key)} twice`);
    calendars.set(
      key,
      checking(`the calendar ${show(key)}`, () => parseCalendar(definition)),
    );
  }
  return calendars;
}

/** Returns the checked names of a `calendars` option, each with its unchecked definition. */
export function calendarEntries(input: unknown): [string, unknown][] {
  if (Object.prototype.toString.call(input) !== '[object Object]') {
    throw new Error(
      `calendars must be an object with a calendar for each name, got ${show(input)}`,
    );
  }
  return Object.entries(input as object).map(([key, value]) => [parseCalendarName(key), value]);
}

/** Throws if a calendar would list too many days. */
export function checkCalendarSize(days: number): void {
  if (days <= MAX_CALENDAR_DAYS) return;
  throw new Error(`a calendar holds up to ${MAX_CALENDAR_DAYS} days, got ${days}`);
}

/** Returns the error for a name that no calendar has. */
export function unknownCalendar(name: string, known: Iterable<string>): Error {
  const names = showSome([...known].sort()) || 'none';
  return new Error(`unknown calendar ${show(name)}; the calendars are: ${names}`);
}

/** Returns the numbers in ascending order, each once. */
export function sorted(days: Iterable<number>): number[] {
  return [...new Set(days)].sort((a, b) => a - b);
}

function listOf(value: unknown, what: string): unknown[] {
  if (!Array.isArray(value)) throw new Error(`${what} must be an array, got ${show(value)}`);
  // Sources of holidays repeat a day that has two names, so only a far longer list is refused unread.
  if (value.length > 10 * MAX_CALENDAR_DAYS) checkCalendarSize(value.length);
  return Array.from(value as unknown[]);
}

/** Numbers are refused, because libraries disagree on which day is 0 or 1. */
function parseWeekday(value: unknown): number {
  const typed = typeof value === 'string' ? value.trim().toUpperCase() : '';
  const weekday = WEEKDAY_NAMES.findIndex((name) => typed.length >= 3 && name.startsWith(typed));
  if (weekday >= 0) return weekday;
  throw new Error(`a day of the weekend must be one of ${WEEKDAYS.join(', ')}, got ${show(value)}`);
}
