import { show } from '../../support/show.js';
import { unknownCalendar } from '../../time/calendar-definition.js';
import type { CalendarVersion } from '../calendars/version.js';
import { rulesOf, withVersion } from './rules.js';
import { kindOf, type Schedule, type When } from './schedule.js';

/** Gives a schedule the current version of its calendar. Throws if there is none, or if it leaves no tick. */
export function useCalendar<T extends When>(
  when: T,
  versions: ReadonlyMap<string, CalendarVersion>,
): T {
  const { calendar } = rulesOf(when);
  if (calendar === undefined) return when;
  const version = versions.get(calendar);
  if (version === undefined) throw unknownCalendar(calendar, versions.keys());
  const schedule = withVersion(when, version);
  checkCalendarLeavesTicks(schedule as Schedule);
  return schedule;
}

/** Throws if a schedule never meets the days that its calendar allows, whatever its end. */
export function checkCalendarLeavesTicks(schedule: Schedule): void {
  const { calendar, businessDay } = rulesOf(schedule);
  if (calendar === undefined) return;
  const kind = kindOf(schedule);
  if (kind.firstTick({ ...schedule, endAt: undefined } as Schedule, 0) !== null) return;
  const [ticks, where] = [kind.summarize(schedule), `in the calendar ${show(calendar)}`];
  throw new Error(
    businessDay === undefined
      ? `${ticks} never falls on a business day ${where}; have onHoliday move its ticks`
      : `no month has a businessDay ${businessDay} ${where} on which ${ticks} fires`,
  );
}
