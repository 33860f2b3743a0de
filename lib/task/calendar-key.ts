// The column `calendar_key` holds a task's version of its calendar, and the year of its next tick. Its index
// finds the tasks that a changed calendar has yet to move, and those for which a calendar has run out.
import { orElse } from '../support/errors.js';
import { dayOf } from '../time/date-time.js';
import { yearOf } from '../time/days.js';
import { rulesOf } from './schedule/rules.js';
import type { Task } from './task.js';
import { effectiveSchedule, isBlockedByCalendar } from './timing.js';

/** The parts of a key. */
export interface CalendarKey {
  readonly id: string;
  /** The year of the next tick. `never` if the calendar leaves none, and undefined if none is expected. */
  readonly year: number | 'never' | undefined;
}

/** Returns a task's key, or null if it follows no calendar. */
export function calendarKeyOf(task: Task): string | null {
  const { calendarId, tickAt } = task;
  if (calendarId === null) return null;
  if (tickAt === null) return `${calendarId}:${isBlockedByCalendar(task) ? 'never' : ''}`;
  const { timeZone = 'UTC' } = rulesOf(effectiveSchedule(task));
  return `${calendarId}:${orElse<number | ''>(() => yearOf(dayOf(tickAt, timeZone)), '')}`;
}

/** Splits a key into its parts. */
export function parseCalendarKey(key: string): CalendarKey {
  const [id = '', year] = key.split(':');
  return { id, year: year === 'never' ? year : Number(year) || undefined };
}
