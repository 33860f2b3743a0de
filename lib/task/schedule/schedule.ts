import { show } from '../../support/show.js';
import { checkChoice, checkKeys, checkName } from '../../support/validation.js';
import { isOff, unwrapCron } from '../../time/cron-text.js';
import { compileCron, type DayMatch, parseCron } from '../../time/cron.js';
import { checkDuration, type Duration, formatDuration } from '../../time/duration.js';
import { normalizeZone } from '../../time/zone.js';

/** A cron expression, with how to read it. */
export interface CronSchedule {
  /** Five or six fields, or a macro such as `@daily`. `'-'` turns the task off. */
  cron: string;
  /** An IANA zone or an offset. Default: the module's `timeZone`, else the process's. */
  timeZone?: string;
  /** With both day fields restricted: either matches (`'or'`, as in Nest) or both (`'and'`, as in Spring). */
  dayMatch?: DayMatch;
  /** No tick falls in this time after the task is first declared. */
  initialDelay?: Duration;
}

/** Runs from start to start, without drift. */
export interface FixedRateSchedule {
  /** The time between two ticks, at least 10 ms. */
  fixedRate: Duration;
  /** The wait before the first tick, from when the task is first declared. Default 0. */
  initialDelay?: Duration;
}

/** Runs a fixed time after the last run ended, on whichever node. */
export interface FixedDelaySchedule {
  /** The time from the end of a run to the next, at least 10 ms. */
  fixedDelay: Duration;
  /** The wait before the first tick, from when the task is first declared. Default 0. */
  initialDelay?: Duration;
}

/** When a recurring task runs. A string is a cron expression. */
export type RecurringSchedule = string | CronSchedule | FixedRateSchedule | FixedDelaySchedule;

/** When a one-off task runs: at a time, or after a delay on the database's clock. */
export type OneOffSchedule = Date | { delay: Duration };

/** A checked schedule, as it is stored. Times and periods are milliseconds. */
export type Schedule =
  | { type: 'cron'; cron: string; timeZone?: string; dayMatch?: DayMatch; initialDelay?: number }
  | { type: 'fixedRate' | 'fixedDelay'; period: number; initialDelay?: number }
  | { type: 'once'; at: number }
  | { type: 'dependsOn'; names: string[] }
  | { type: 'off' };

/** A schedule, or a delay that becomes one once the database has told the time. */
export type When = Schedule | { type: 'delay'; delay: number };

/** What a parser needs from the module. */
export interface ScheduleContext {
  /** The module's zone, for crons that name none. */
  readonly timeZone?: string;
  /** Told of an expression that Nest and Spring read differently. */
  readonly warn: (message: string) => void;
  /** Lets an ambiguous cron pass, for a caller that refuses it later unless the task has it already. */
  readonly defersAmbiguity?: boolean;
}

const MIN_PERIOD = 10;
const LAST_DATE = Date.UTC(9999, 11, 31);
const KINDS = ['cron', 'fixedRate', 'fixedDelay', 'dependsOn'] as const;

/** The keys of a schedule that is given as an object. */
export const SCHEDULE_KEYS = [...KINDS, 'initialDelay', 'timeZone', 'dayMatch'] as const;

/** Checks any schedule that a user may give: a cron, an object with one kind of schedule, or a time. */
export function parseWhen(input: unknown, context: ScheduleContext): When {
  if (typeof input === 'string') return parseRecurring({ cron: input }, context);
  // Not `instanceof`: a Date may come from another realm, as under Jest.
  if (Object.prototype.toString.call(input) === '[object Date]') return parseDate(input as Date);
  if (typeof input !== 'object' || input === null) {
    throw new Error(`the schedule must be a cron, a Date or an object, got ${show(input)}`);
  }
  if ('delay' in input) {
    checkKeys(input, ['delay'], 'the schedule');
    return { type: 'delay', delay: checkDuration(input.delay, 'delay') };
  }
  return parseRecurring(checkKeys(input, SCHEDULE_KEYS, 'the schedule'), context);
}

/** Equal for two schedules that give the same ticks once they have begun. */
export function scheduleKey(schedule: Schedule): string {
  return JSON.stringify({ ...schedule, initialDelay: undefined });
}

function parseDate(date: Date): Schedule {
  const at = date.getTime();
  if (!(at >= 0 && at <= LAST_DATE)) {
    throw new Error(`the time must be a valid Date from 1970 to 9999, got ${show(date)}`);
  }
  return { type: 'once', at };
}

function parseRecurring(given: Record<string, unknown>, context: ScheduleContext): Schedule {
  const [kind, ...others] = KINDS.filter((key) => given[key] !== undefined);
  if (kind === undefined || others.length > 0) {
    const found = kind === undefined ? 'none' : [kind, ...others].join(' and ');
    throw new Error(`the schedule needs exactly one of ${KINDS.join(', ')}; it has ${found}`);
  }
  const value = given[kind];
  const zone = blankToUndefined(given.timeZone) ?? context.timeZone;
  const timeZone = zone === undefined ? undefined : normalizeZone(zone);
  const initialDelay =
    given.initialDelay === undefined
      ? undefined
      : checkDuration(given.initialDelay, 'initialDelay');
  if (isOff(value)) return { type: 'off' };
  if (kind === 'dependsOn') return parseDependencies(value);
  if (kind !== 'cron') return { type: kind, period: parsePeriod(value, kind), initialDelay };

  const dayMatch =
    given.dayMatch === undefined
      ? undefined
      : checkChoice(given.dayMatch, ['or', 'and'], 'dayMatch');
  const { expression, warning } = context.defersAmbiguity
    ? compileCron(value, dayMatch).parsed
    : parseCron(value, dayMatch);
  if (warning !== undefined) context.warn(warning);
  return { type: 'cron', cron: expression, timeZone, dayMatch, initialDelay };
}

/** A field that was left empty, or holds only an env file's `""` or comment, counts as not given. */
export function blankToUndefined<T>(value: T | null): T | undefined {
  return value === null || (typeof value === 'string' && unwrapCron(value) === '')
    ? undefined
    : value;
}

function parsePeriod(value: unknown, kind: string): number {
  const period = checkDuration(value, kind);
  if (period < MIN_PERIOD) {
    throw new Error(
      `a period of ${show(value)} is under the ${MIN_PERIOD} ms that a cluster can share; ` +
        'keep such a job on each node with @OnEveryNode()',
    );
  }
  return period;
}

function parseDependencies(value: unknown): Schedule {
  const names = (Array.isArray(value) ? value : [value]).map((name: unknown) =>
    checkName(name, 'name in dependsOn'),
  );
  if (names.length === 0) throw new Error('dependsOn must name at least one task');
  return { type: 'dependsOn', names: [...new Set(names)].sort() };
}

/** A schedule in a few words, for a log or a message. */
export function summarizeSchedule(schedule: Schedule | undefined): string {
  switch (schedule?.type) {
    case 'cron':
      return `${show(schedule.cron)}${schedule.timeZone ? ` in ${schedule.timeZone}` : ''}`;
    case 'fixedRate':
      return `every ${formatDuration(schedule.period)}`;
    case 'fixedDelay':
      return `${formatDuration(schedule.period)} after each run`;
    case 'once':
      return `at ${new Date(schedule.at).toISOString()}`;
    case 'dependsOn':
      return `after ${schedule.names.map(show).join(', ')}`;
    default:
      return 'off';
  }
}
