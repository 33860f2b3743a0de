import { types } from 'node:util';
import { show } from '../../support/show.js';
import { checkKeys } from '../../support/validation.js';
import { isOff, unwrapCron } from '../../time/cron-text.js';
import { checkDuration } from '../../time/duration.js';
import { normalizeZone } from '../../time/zone.js';
import { cron, type CronSchedule } from './cron.js';
import { dependsOn } from './depends-on.js';
import { fixedDelay, type FixedDelaySchedule } from './fixed-delay.js';
import { fixedRate, type FixedRateSchedule } from './fixed-rate.js';
import type { ScheduleContext, ScheduleKind } from './kind.js';
import { off } from './off.js';
import { once, parseDate } from './once.js';

/** Every kind of schedule, under the `type` that it is stored with. */
const KINDS = { cron, fixedRate, fixedDelay, dependsOn, once, off };

/** When a recurring task runs. A string is a cron expression. */
export type RecurringSchedule = string | CronSchedule | FixedRateSchedule | FixedDelaySchedule;

/** A checked schedule of any kind, as it is stored. Times and periods are milliseconds. */
export type Schedule = Parameters<(typeof KINDS)[keyof typeof KINDS]['summarize']>[0];

/** A schedule, or a delay that becomes a one-off's time when it is added to the database's clock. */
export type When = Schedule | { type: 'delay'; delay: number };

const KIND_KEYS = (Object.keys(KINDS) as Schedule['type'][]).filter((key) => 'parse' in KINDS[key]);
const KIND_OPTIONS = KIND_KEYS.flatMap((key) => KINDS[key].options ?? []);

/** The keys of a schedule that is given as an object. */
export const SCHEDULE_KEYS = [...KIND_KEYS, 'initialDelay', 'timeZone', ...KIND_OPTIONS];

/** Returns the methods that compute a schedule's ticks. A kind from a newer release has no ticks here. */
export function kindOf(schedule: Schedule): ScheduleKind<Schedule> {
  return KINDS[schedule.type] ?? off;
}

/** Returns a key that is equal for two schedules which have the same ticks once they have begun. */
export function scheduleKey(schedule: Schedule): string {
  return JSON.stringify({ ...schedule, initialDelay: undefined });
}

/** Whether two schedules have the same `scheduleKey`. */
export function isSameSchedule(a: Schedule, b: Schedule): boolean {
  return scheduleKey(a) === scheduleKey(b);
}

/** Describes a schedule in a few words, for a log or a message. */
export function summarizeSchedule(schedule: Schedule = { type: 'off' }): string {
  return kindOf(schedule).summarize(schedule);
}

/** Checks any schedule that a user may give: a cron, an object with one kind of schedule, or a time. */
export function parseWhen(input: unknown, context: ScheduleContext): When {
  if (typeof input === 'string') return parseRecurring({ cron: input }, context);
  if (types.isDate(input)) return parseDate(input);
  if (typeof input !== 'object' || input === null) {
    throw new Error(`the schedule must be a cron, a Date or an object, got ${show(input)}`);
  }
  if ('delay' in input) {
    checkKeys(input, ['delay'], 'the schedule');
    return { type: 'delay', delay: checkDuration(input.delay, 'delay') };
  }
  return parseRecurring(checkKeys(input, SCHEDULE_KEYS, 'the schedule'), context);
}

function parseRecurring(given: Record<string, unknown>, context: ScheduleContext): Schedule {
  const keys = KIND_KEYS.filter((key) => given[key] !== undefined);
  const [key] = keys;
  if (key === undefined || keys.length > 1) {
    const found = keys.join(' and ') || 'none';
    throw new Error(`the schedule needs exactly one of ${KIND_KEYS.join(', ')}; it has ${found}`);
  }
  const zone = blankToUndefined(given.timeZone) ?? context.timeZone;
  const timeZone = zone === undefined ? undefined : normalizeZone(zone);
  const delay = given.initialDelay;
  const initialDelay = delay === undefined ? undefined : checkDuration(delay, 'initialDelay');
  if (isOff(given[key])) return { type: 'off' };
  return KINDS[key].parse!(given, { ...context, timeZone, initialDelay });
}

/** A field that was left empty, or holds only an env file's `""` or comment, counts as not given. */
export function blankToUndefined<T>(value: T | null): T | undefined {
  const isBlank = value === null || (typeof value === 'string' && unwrapCron(value) === '');
  return isBlank ? undefined : value;
}
