import { WEEKDAYS } from '../../time/cron-fields.js';
import { formatDay, weekdayOf } from '../../time/days.js';
import type { CalendarState } from './operator-rows.js';
import { mergeSides } from './version.js';

/** A calendar as it is in force: the app's side, with the operators' rows on top. */
export interface CalendarInfo {
  /** The calendar's name. */
  name: string;
  /** The days of the week that are not worked, such as `'SAT'`, from Monday on. */
  weekend: string[];
  /** The holidays, such as `'2027-02-08'`, in order. */
  holidays: string[];
  /** The days of the weekend that are worked, in order. */
  workdays: string[];
  /** The operators' rows in the calendar table, in the order of their days. */
  overrides: { day: string; working: boolean }[];
  /** Why rows of the calendar table are ignored. */
  errors: string[];
}

/** Converts a calendar to its public view. */
export function calendarInfoOf(name: string, state: CalendarState): CalendarInfo {
  const { weekend, holidays, workdays } = mergeSides(state);
  return {
    name,
    weekend: weekend.toSorted((a, b) => (a || 7) - (b || 7)).map((weekday) => WEEKDAYS[weekday]!),
    holidays: holidays.map(formatDay),
    workdays: workdays.filter((day) => weekend.includes(weekdayOf(day))).map(formatDay),
    overrides: state.overrides.map(([day, working]) => ({ day: formatDay(day), working })),
    errors: [...state.errors],
  };
}
