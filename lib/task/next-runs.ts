import { types } from 'node:util';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  type CalendarDefinition,
  calendarEntries,
  parseCalendar,
} from '../time/calendar-definition.js';
import { type DayMatch, parseCron } from '../time/cron.js';
import { normalizeZone, processZone, zoneOfOffset } from '../time/zone.js';
import type { CalendarVersion } from './calendars/version.js';
import type { ExclusiveOneOffSchedule, ExclusiveRecurringSchedule } from './schedule/exclusive.js';
import { advance, firstPosition, firstTicksFrom } from './schedule/position.js';
import { rulesOf } from './schedule/rules.js';
import { parseWhen, type Schedule } from './schedule/schedule.js';
import { useCalendar } from './schedule/use-calendar.js';

/** The options of {@link nextRuns}. */
export interface NextRunsOptions {
  /** The runs are strictly after this time, which lies in the years 1970 to 9999. Default: now. */
  from?: Date;
  /** How many runs to return, up to 100,000. Default 5. */
  count?: number;
  /** An IANA zone or an offset such as `'+05:30'`. Default: this process's zone. A schedule's own comes first. */
  timeZone?: string;
  /** Minutes east of UTC, as in `@Cron`. Not together with `timeZone`. */
  utcOffset?: number;
  /**
   * With both day fields restricted: either matches (`'or'`, as in Nest) or both (`'and'`, as in
   * Spring). Default `'or'`, but `'and'` for an expression with `L`, `W` or `#`.
   */
  dayMatch?: DayMatch;
  /** The calendars that a schedule may name, as in the module's options. */
  calendars?: Record<string, CalendarDefinition>;
}

const KEYS = ['from', 'count', 'timeZone', 'utcOffset', 'dayMatch', 'calendars'];
const MAX_COUNT = 100_000;
const END_OF_TIME = Date.UTC(10_000, 0, 1);

/**
 * The next times at which a cron or a schedule fires, exactly as the scheduler computes them. It needs
 * no module and no database, so it suits a form that checks and previews what a user typed.
 *
 * @example
 * nextRuns('0 0 9 * * MON-FRI', { timeZone: 'Asia/Seoul', count: 3 });
 * nextRuns({ every: { months: 1 }, startAt: '2027-01-31T09:00', times: 12 }, { count: 12 });
 *
 * @param schedule A cron expression, or a schedule as `DynamicTaskService` takes it, made at `from`.
 * @returns The times in ascending order; fewer than `count` if the schedule ends. A `fixedDelay` has at most one.
 * @throws If the schedule is invalid, is ambiguous or never fires, or an option is invalid.
 */
export function nextRuns(
  schedule: ExclusiveRecurringSchedule | ExclusiveOneOffSchedule,
  options: NextRunsOptions = {},
): Date[] {
  checkOptions(options);
  const from = options.from ?? new Date();
  const count = options.count ?? 5;
  if (!types.isDate(from) || !(from.getTime() >= 0 && from.getTime() < END_OF_TIME)) {
    throw new Error(`from must be a valid Date from 1970 to 9999, got ${show(from)}`);
  }
  if (!Number.isInteger(count) || count < 0 || count > MAX_COUNT) {
    throw new Error(`count must be a whole number from 0 to ${MAX_COUNT}, got ${show(count)}`);
  }
  const start = from.getTime();
  const parsed = parse(schedule, options, start);
  const position = advance(parsed, firstPosition(parsed, start), start);
  return firstTicksFrom(parsed, position, count).map((tick) => new Date(tick));
}

function parse(input: unknown, options: NextRunsOptions, start: number): Schedule {
  const dayMatch = trimmedText(options.dayMatch)?.toLowerCase() as DayMatch | undefined;
  if (typeof input !== 'object' || input === null) {
    const { expression } = parseCron(input, dayMatch);
    return { type: 'cron', cron: expression, timeZone: zoneOf(options), dayMatch };
  }
  const given = 'cron' in input && dayMatch !== undefined ? { dayMatch, ...input } : input;
  const when = parseWhen(given, { timeZone: zoneOf(options), warn: () => {} });
  if (when.type === 'dependsOn') throw new Error('dependsOn has no times of its own');
  if (when.type === 'delay') return { type: 'once', at: start + when.delay };
  return useCalendar(when, versionsOf(options.calendars ?? {}, rulesOf(when).calendar));
}

/** Checks only the calendar that is used, because each may list thousands of days. */
function versionsOf(calendars: unknown, used: string | undefined): Map<string, CalendarVersion> {
  const versions = calendarEntries(calendars).map(([name, definition]): CalendarVersion => {
    const calendar = checking(
      `the calendar ${show(name)}`,
      () => parseCalendar(name === used ? definition : {}),
      Error,
    );
    return { id: name, name, app: calendar, overrides: [], calendar };
  });
  return new Map(versions.map((version) => [version.name, version]));
}

/** A misspelt `timezone` would otherwise give believable times in the wrong zone. */
function checkOptions(options: unknown): void {
  if (Object.prototype.toString.call(options) !== '[object Object]') {
    throw new Error(`the options of nextRuns must be an object, got ${show(options)}`);
  }
  const unknown = Object.keys(options as object).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    throw new Error(`unknown option ${show(unknown)} of nextRuns; known are ${KEYS.join(', ')}`);
  }
}

function zoneOf({ timeZone, utcOffset }: NextRunsOptions): string {
  const zone = trimmedText(timeZone);
  if (utcOffset === undefined || utcOffset === null) {
    return zone === undefined ? processZone() : normalizeZone(zone);
  }
  if (zone !== undefined) throw new Error('give timeZone or utcOffset, not both');
  return zoneOfOffset(utcOffset);
}

/** Returns a form field's value as trimmed text, or undefined if the field was left empty. */
function trimmedText(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  return (typeof value === 'string' ? value.trim() : show(value)) || undefined;
}
