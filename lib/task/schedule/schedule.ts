import { types } from 'node:util';
import { show } from '../../support/show.js';
import { checkKeys } from '../../support/validation.js';
import { isOff, unwrapCron } from '../../time/cron-text.js';
import { checkDuration } from '../../time/duration.js';
import { normalizeZone } from '../../time/zone.js';
import { BOUND_KEYS, parseBounds } from './bounds.js';
import { CALENDAR_KEYS, parseCalendarRule } from './calendar-rule.js';
import { cron } from './cron.js';
import { dependsOn } from './depends-on.js';
import { every } from './every.js';
import { fixedDelay } from './fixed-delay.js';
import { fixedRate } from './fixed-rate.js';
import type { ScheduleContext, ScheduleInfo, ScheduleKind } from './kind.js';
import { off } from './off.js';
import { once, parseAt, parseDate } from './once.js';
import { hasRules, type Rules, rulesInfoOf, withRulesInWords } from './rules.js';

/** Every kind of schedule, under the `type` that it is stored with. */
const KINDS = { cron, every, fixedRate, fixedDelay, dependsOn, once, off };

/** A checked schedule of any kind, as it is stored. Times and periods are milliseconds. */
export type Schedule = Parameters<(typeof KINDS)[keyof typeof KINDS]['summarize']>[0];

/** A schedule, or a delay that becomes a one-off's time when it is added to the database's clock. */
export type When = Schedule | { type: 'delay'; delay: number };

const KIND_KEYS = (Object.keys(KINDS) as Schedule['type'][]).filter((key) => 'parse' in KINDS[key]);
const KIND_OPTIONS = KIND_KEYS.flatMap((key) => KINDS[key].options ?? []);
const RULE_KEYS = [...BOUND_KEYS, ...CALENDAR_KEYS];

/** The keys of a schedule that is given as an object. */
export const SCHEDULE_KEYS = [
  ...KIND_KEYS,
  'initialDelay',
  'timeZone',
  ...KIND_OPTIONS,
  ...RULE_KEYS,
];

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
  return withRulesInWords(kindOf(schedule).summarize(schedule), schedule);
}

/** Returns a schedule's public view. */
export function describeSchedule(schedule: Schedule): ScheduleInfo {
  const info = kindOf(schedule).describe(schedule);
  if (!hasRules(schedule)) return info;
  const description = withRulesInWords(info.description, schedule);
  return { ...info, ...rulesInfoOf(schedule), description };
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
  if ('at' in input && input.at !== undefined) {
    return parseAt(input.at, zoneOf(checkKeys(input, ['at', 'timeZone'], 'the schedule'), context));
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
  const timeZone = zoneOf(given, context);
  const delay = given.initialDelay;
  const initialDelay = delay === undefined ? undefined : checkDuration(delay, 'initialDelay');
  if (isOff(given[key])) return { type: 'off' };
  const rules = parseRules(given, key, timeZone);
  return KINDS[key].parse!(given, { ...context, timeZone, initialDelay, rules });
}

function parseRules(
  given: Record<string, unknown>,
  key: Schedule['type'],
  timeZone?: string,
): Rules {
  const present = RULE_KEYS.filter((rule) => blankToUndefined(given[rule]) !== undefined);
  if (present.length === 0) return {};
  const misplaced = present.find((rule) => !KINDS[key].rules?.includes(rule));
  if (misplaced !== undefined) {
    const kinds = KIND_KEYS.filter((kind) => KINDS[kind].rules?.includes(misplaced)).join(', ');
    throw new Error(
      `${misplaced} ${show(given[misplaced])} does not go with ${key}, only with ${kinds}`,
    );
  }
  const rules = Object.fromEntries(present.map((rule) => [rule, given[rule]]));
  const bounds = parseBounds({ ...rules, initialDelay: given.initialDelay }, timeZone);
  return { ...bounds, ...parseCalendarRule(rules) };
}

function zoneOf(given: Record<string, unknown>, context: ScheduleContext): string | undefined {
  const zone = blankToUndefined(given.timeZone) ?? context.timeZone;
  return zone === undefined ? undefined : normalizeZone(zone);
}

/** A field that was left empty, or holds only an env file's `""` or comment, counts as not given. */
export function blankToUndefined<T>(value: T | null): T | undefined {
  const isBlank = value === null || (typeof value === 'string' && unwrapCron(value) === '');
  return isBlank ? undefined : value;
}
