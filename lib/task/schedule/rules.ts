// A schedule's rules are its bounds and its calendar. They stay when the schedule table replaces its cron.
import { orElse } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { CalendarVersion } from '../calendars/version.js';
import { describeBounds, rangeOf, type StoredBounds } from './bounds.js';
import { describeCalendarRule, type StoredCalendarRule, VERSION } from './calendar-rule.js';
import type { ScheduleInfo } from './kind.js';

/** The checked rules of a recurring schedule. */
export type Rules = StoredBounds & StoredCalendarRule;

/** A schedule of any kind. One that cannot have rules simply lacks their keys. */
type AnySchedule = { readonly type: string };

/** Returns a schedule, typed so that its rules can be read. */
export function rulesOf(schedule: AnySchedule): Readonly<Rules> {
  return schedule as Rules;
}

/** Whether a schedule has bounds or a calendar. `every` always has, and format 1 knows none of them. */
export function hasRules(schedule: AnySchedule): boolean {
  const { startAt, endAt, calendar } = rulesOf(schedule);
  return startAt !== undefined || endAt !== undefined || calendar !== undefined;
}

/** Returns only the rules of a schedule. */
export function pickRules(schedule: AnySchedule): Rules {
  const { startAt, endAt, times, calendar, onHoliday, businessDay } = rulesOf(schedule);
  return {
    startAt,
    endAt,
    times,
    calendar,
    onHoliday,
    businessDay,
    [VERSION]: versionOf(schedule),
  };
}

/** Returns the version of the calendar that a schedule's ticks are computed with, if it has a calendar. */
export function versionOf(schedule: AnySchedule): CalendarVersion | undefined {
  return rulesOf(schedule)[VERSION];
}

/** Returns a copy of a schedule whose ticks are computed with this version of its calendar. */
export function withVersion<T extends AnySchedule>(schedule: T, version: CalendarVersion): T {
  return { ...schedule, [VERSION]: version };
}

/** Appends a schedule's rules to the words for its kind. */
export function withRulesInWords(words: string, schedule: AnySchedule): string {
  if (!hasRules(schedule)) return words;
  const rules = rulesOf(schedule);
  const bounds = orElse(() => describeBounds(rules), [`in the zone ${show(rules.timeZone)}`]);
  const calendar = describeCalendarRule(rules);
  // The start of `every` says on which days it ticks, so it comes before what the calendar does to them.
  if (schedule.type !== 'every') return [words, ...calendar, ...bounds].join(', ');
  return [`${words} ${bounds[0]}`, ...calendar, ...bounds.slice(1)].join(', ');
}

/** Returns the fields that a schedule's rules add to its public view. */
export function rulesInfoOf(schedule: AnySchedule): Partial<ScheduleInfo> {
  const { times, calendar, onHoliday, businessDay, timeZone } = rulesOf(schedule);
  const { from, until } = orElse(() => rangeOf(rulesOf(schedule)), {});
  const [startAt, endAt] = [from, until].map((it) => (it === undefined ? it : new Date(it)));
  const fields = { timeZone, startAt, endAt, times, calendar, onHoliday, businessDay };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
