import { show } from '../../support/show.js';
import { checkCount, checkKeys } from '../../support/validation.js';
import { type Cadence, nextTick } from '../../time/cadence.js';
import { type DateTime, type StoredTime, wallOf } from '../../time/date-time.js';
import { BOUND_KEYS, rangeOf, type StoredBounds } from './bounds.js';
import { cadenceRuleOf, type StoredCalendarRule } from './calendar-rule.js';
import type { ScheduleInterval, ScheduleKind } from './kind.js';

/** Ticks every so many days, weeks, months or years, on the zone's wall clock. */
export interface EverySchedule {
  /** The interval, in one unit. A month without the day of `startAt` ticks on its last day. */
  every: ScheduleInterval;
  /** The first tick, which all others are counted from. */
  startAt: DateTime;
  /** An IANA zone or an offset. Default: the module's `timeZone`, else the process's. */
  timeZone?: string;
}

type Unit = keyof ScheduleInterval;

/** The stored form of an `EverySchedule`. */
export interface StoredEvery extends StoredBounds, StoredCalendarRule {
  type: 'every';
  unit: Unit;
  count: number;
  startAt: StoredTime;
}

const UNITS = {
  days: { unit: 'days', step: 1 },
  weeks: { unit: 'days', step: 7 },
  months: { unit: 'months', step: 1 },
  years: { unit: 'months', step: 12 },
} as const;

const MAX_COUNT = 10_000;

/** Ticks at whole intervals from `startAt`. */
export const every: ScheduleKind<StoredEvery> = {
  firstTick: (schedule, start) => nextTick(cadence(schedule), start - 1),
  nextTick: (schedule, _tick, time) => nextTick(cadence(schedule), time),
  cadence,
  rules: [...BOUND_KEYS, 'calendar', 'onHoliday'],
  parse(given, { timeZone, rules }) {
    const { unit, count } = parseInterval(given.every);
    const { startAt } = rules;
    if (startAt === undefined) {
      throw new Error(`every ${show(given.every)} needs a startAt to count from`);
    }
    return { type: 'every', unit, count, timeZone, ...rules, startAt };
  },
  summarize: (schedule) =>
    inWords(schedule).toLowerCase() + (schedule.timeZone ? ` in ${schedule.timeZone}` : ''),
  describe: (schedule) => ({
    type: 'every',
    description: inWords(schedule),
    every: { [schedule.unit]: schedule.count } as unknown as ScheduleInterval,
    timeZone: schedule.timeZone,
  }),
};

function cadence(schedule: StoredEvery): Cadence {
  const { startAt, count, timeZone = 'UTC' } = schedule;
  const { unit, step } = UNITS[schedule.unit];
  const { from, until } = rangeOf(schedule);
  const anchor = wallOf(startAt, timeZone);
  return {
    unit,
    step: step * count,
    anchor,
    timeZone,
    from: from!,
    until,
    ...cadenceRuleOf(schedule),
  };
}

function parseInterval(value: unknown): { unit: Unit; count: number } {
  const units = Object.keys(UNITS) as Unit[];
  const given = typeof value === 'object' ? checkKeys(value, units, 'every') : {};
  const [unit, second] = units.filter((key) => given[key] !== undefined);
  if (unit === undefined || second !== undefined) {
    throw new Error(
      `every needs exactly one of ${units.join(', ')}, as in { months: 1 }, got ${show(value)}`,
    );
  }
  return { unit, count: checkCount(given[unit], `every.${unit}`, MAX_COUNT) };
}

function inWords({ unit, count }: StoredEvery): string {
  return count === 1 ? `Every ${unit.slice(0, -1)}` : `Every ${count} ${unit}`;
}
