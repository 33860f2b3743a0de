// A stored version of a calendar never changes, and each task names the one that its ticks are computed
// with. So every node derives the same ticks from a row, and a change can compare the old days with the new.
import type { Calendar } from '../../time/calendar.js';
import { DEFAULT_CALENDAR, sorted } from '../../time/calendar-definition.js';

/** What operators have said about a day: whether it is worked. */
export type DayOverride = readonly [day: number, working: boolean];

/** The two sides of a calendar, as they are stored. */
export interface CalendarSides {
  /** The app's side. Null if only operators have written to the calendar. */
  readonly app: Calendar | null;
  /** A hash of what the module's `calendars` last stored, so that a boot stores only a change. */
  readonly codeHash?: string;
  /** The operators' rows, in the order of their days. */
  readonly overrides: readonly DayOverride[];
}

/** One state of a calendar. */
export interface CalendarVersion extends CalendarSides {
  /** Random, and new with each change. */
  readonly id: string;
  readonly name: string;
  /** The two sides together. */
  readonly calendar: Calendar;
}

/** The sides of a calendar that nobody has written to. */
export const NO_SIDES: CalendarSides = { app: null, overrides: [] };

/** Whether the app or an operator defines the calendar. */
export function isDefined({ app, overrides }: CalendarSides): boolean {
  return app !== null || overrides.length > 0;
}

/** Puts the operators' rows on top of the app's side, day by day. */
export function mergeSides({ app, overrides }: CalendarSides): Calendar {
  const { weekend, holidays, workdays } = app ?? DEFAULT_CALENDAR;
  const overridden = new Map(overrides);
  const listOf = (own: readonly number[], working: boolean): number[] =>
    sorted([
      ...own.filter((day) => !overridden.has(day)),
      ...overrides.flatMap(([day, isWorked]) => (isWorked === working ? day : [])),
    ]);
  return { weekend, holidays: listOf(holidays, false), workdays: listOf(workdays, true) };
}

/** Counts the days that the two sides list together. */
export function sizeOf(sides: CalendarSides): number {
  const { holidays, workdays } = mergeSides(sides);
  return holidays.length + workdays.length;
}
