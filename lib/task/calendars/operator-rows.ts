import { messageOf } from '../../support/errors.js';
import { checkCalendarSize, parseCalendarName } from '../../time/calendar-definition.js';
import { parseDay } from '../../time/date-time.js';
import { formatDay } from '../../time/days.js';
import { type CalendarSides, type DayOverride, NO_SIDES, sizeOf } from './version.js';

/** A row of the calendar table, as an operator typed it. */
export interface CalendarRow {
  readonly calendar: string;
  readonly day: string;
  readonly working: boolean;
}

/** A calendar with the table's present rows on top. */
export interface CalendarState extends CalendarSides {
  /** Why some rows are ignored. */
  readonly errors: readonly string[];
}

const ERRORS_KEPT = 20;

/**
 * Groups the table's rows by their calendar. A row that differs from one of the app's calendars only
 * in spaces or letter case belongs to that one, or its holiday would go to a calendar that no task uses.
 */
export function groupRows(
  rows: readonly CalendarRow[],
  stored: ReadonlyMap<string, CalendarSides>,
): Map<string, CalendarRow[]> {
  const ofApp = [...stored].flatMap(([name, { app }]) => (app ? name : []));
  const byLowerCase = new Map(ofApp.map((name) => [name.toLowerCase(), name]));
  const groups = new Map<string, CalendarRow[]>();
  for (const row of rows) {
    const typed = row.calendar.trim();
    const name = stored.get(typed)?.app ? typed : (byLowerCase.get(typed.toLowerCase()) ?? typed);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name)!.push(row);
  }
  return groups;
}

/** Returns every calendar that is stored or has rows, with those rows on top. */
export function applyAllRows(
  rows: readonly CalendarRow[],
  stored: ReadonlyMap<string, CalendarSides>,
): Map<string, CalendarState> {
  const groups = groupRows(rows, stored);
  const names = [...new Set([...stored.keys(), ...groups.keys()])].sort();
  return new Map(
    names.map((name) => [name, applyRows(stored.get(name) ?? NO_SIDES, groups.get(name) ?? [])]),
  );
}

/** Puts a calendar's rows on top of the app's side. With too many rows, the last good ones stay. */
export function applyRows(sides: CalendarSides, rows: readonly CalendarRow[]): CalendarState {
  const { app, codeHash } = sides;
  const days = new Map<number, boolean>();
  const errors: string[] = [];
  for (const row of rows) {
    try {
      parseCalendarName(row.calendar);
      const day = parseDay(row.day, 'day');
      if (days.get(day) === !row.working) {
        errors.push(`two rows disagree on ${formatDay(day)}, so it counts as a holiday`);
      }
      days.set(day, row.working && days.get(day) !== false);
    } catch (error) {
      errors.push(messageOf(error));
    }
  }
  let overrides: readonly DayOverride[] = [...days].sort(([a], [b]) => a - b);
  try {
    if (!isSameOverrides(overrides, sides.overrides)) checkCalendarSize(sizeOf({ app, overrides }));
  } catch (error) {
    errors.unshift(messageOf(error));
    overrides = sides.overrides;
  }
  return { app, codeHash, overrides, errors: errors.slice(0, ERRORS_KEPT) };
}

/** Whether two lists of the operators' days are equal. */
export function isSameOverrides(a: readonly DayOverride[], b: readonly DayOverride[]): boolean {
  return (
    a.length === b.length &&
    a.every(([day, working], i) => b[i]![0] === day && b[i]![1] === working)
  );
}
