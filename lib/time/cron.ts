import { Cron, english } from 'croner';
import type { DayField } from './cron-fields.js';
import {
  type CronFields,
  misplacedName,
  normalizeExpression,
  parseExpression,
} from './cron-syntax.js';
import { isOff, unwrapCron } from './cron-text.js';
import { diagnose, invisibleCharacter } from './foreign-crons.js';
import { memoize } from '../support/memoize.js';
import { weekdayAmbiguity } from './numbered-weekdays.js';
import { show } from '../support/show.js';
import { WallClockTimes } from './wall-clock.js';

/**
 * How to read a cron that restricts both the day of the month and the day of the week: a day
 * matches either (`'or'`, as in Nest and crontab) or must match both (`'and'`, as in Spring).
 */
export type DayMatch = 'or' | 'and';

interface ParsedCron {
  /** The normalized text, which ignores differences in spaces, letter case, quotes and comments. */
  readonly expression: string;
  /** Set if Nest and Spring read the expression differently. */
  readonly warning?: string;
}

/** A cron in the form that ticks are computed from. */
export interface CompiledCron {
  readonly parsed: ParsedCron;
  /** Set if Quartz and Spring read the weekdays a day apart. `times` follows Spring. */
  readonly ambiguity: string | undefined;
  readonly times: WallClockTimes;
  /** Whether times that a daylight saving change skips get one run right after the change. */
  readonly runsAfterGap: boolean;
  /** Whether times that a daylight saving change repeats run twice. */
  readonly runsInRepeat: boolean;
}

const MAX_LENGTH = 1000;
const CRONS_CACHED = 20_000;

// Spring's * is 1-7 and its SUN is 7, which matters to a step and to a range from Sunday to Sunday.
const FROM_EITHER_SUNDAY = /\*\/(?!0*1\b)|(^|,)(SUN\/|(SUN|7)-SUN|7-7)/;

const compilers = new Map(
  ([undefined, 'or', 'and'] as const).map((dayMatch) => [
    dayMatch,
    memoize(CRONS_CACHED, (typed: string) => compile(typed, dayMatch)),
  ]),
);

/**
 * Validates and normalizes an expression. Throws if it never fires, or if Quartz and Spring read it
 * a day apart and it is not among the task's `stored` expressions.
 */
export function parseCron(
  expression: unknown,
  dayMatch?: DayMatch,
  stored: readonly string[] = [],
): ParsedCron {
  const { parsed, ambiguity } = compileCron(expression, dayMatch);
  if (ambiguity === undefined) return parsed;
  if (!stored.includes(parsed.expression)) throw invalid(expression, ambiguity);
  const warning = `The stored cron ${show(parsed.expression)} keeps running as Spring reads it`;
  return { ...parsed, warning: `${warning}, but a new one is refused: ${ambiguity}.` };
}

/** Whether `parseCron` accepts this valid expression only from a task that has already stored it. */
export function isAmbiguousCron(expression: string, dayMatch?: DayMatch): boolean {
  return compileCron(expression, dayMatch).ambiguity !== undefined;
}

/** Parses an expression for computing ticks. Accepts an ambiguous one, because a task may have stored it. */
export function compileCron(expression: unknown, dayMatch?: DayMatch): CompiledCron {
  const compiler = compilers.get(dayMatch ?? undefined);
  if (!compiler) throw new Error(`dayMatch must be one of or, and, got ${show(dayMatch)}`);
  if (typeof expression !== 'string') throw invalid(expression, 'it must be a string');
  if (expression.length > MAX_LENGTH) {
    throw invalid(expression, `it is longer than ${MAX_LENGTH} characters`);
  }
  return compiler(expression);
}

/** Describes an expression in English, such as `'At 09:00, on Monday'`. */
export function describeCron(expression: string, dayMatch?: DayMatch): string {
  const fields = parseExpression(compileCron(expression, dayMatch).parsed.expression);
  const { second, minute, hour, day, month, weekday } = fields;
  // Croner only puts the parsed values into words. It lacks L-n, so it gets L with other wording.
  const list = ({ values, rules, isEveryDay }: DayField): string =>
    isEveryDay ? '*' : [...values, ...rules.map(({ text }) => text.split('-')[0])].join();
  const last = english.lastDayOfMonth;
  const fromEnd = day.rules
    .filter(({ text }) => !text.endsWith('W'))
    .map(({ text }) => (text === 'L' ? last : `the day that is ${text.slice(2)} before ${last}`));
  const lists = [second.values, minute.values, hour.values, list(day), month.values, list(weekday)];
  const cron = new Cron(lists.join(' '), { domAndDow: !matchesEitherDay(fields, dayMatch) });
  const text = cron.describe({ ...english, lastDayOfMonth: fromEnd.join(' and ') }) ?? expression;
  return text.replace(/\.$/, '').replace(/^At every/, 'Every');
}

function compile(typed: string, dayMatch: DayMatch | undefined): CompiledCron {
  try {
    return compileText(unwrapCron(typed), dayMatch);
  } catch (error) {
    throw invalid(typed, explain(typed, error as Error, dayMatch));
  }
}

/** Returns why an expression is refused. A replacement is suggested only if the parser accepts it. */
function explain(typed: string, error: Error, dayMatch: DayMatch | undefined): string {
  const diagnosis = diagnose(unwrapCron(typed));
  if (diagnosis === undefined) return error.message;
  const { cause, rewritten, advice } = diagnosis;
  const suffix = advice === undefined ? '' : `. ${advice}`;
  if (rewritten === undefined) return cause + suffix;
  if (isOff(rewritten)) return `${cause}; write "-"`;
  let nextCause: string;
  try {
    const { parsed, ambiguity } = compileText(unwrapCron(rewritten), dayMatch);
    if (ambiguity === undefined) return `${cause}; write ${show(parsed.expression)}${suffix}`;
    nextCause = ambiguity;
  } catch (next) {
    nextCause = explain(rewritten, next as Error, dayMatch);
  }
  return `${cause}${suffix}. Also, ${nextCause}`;
}

/** An error's message names the cause, and the caller adds the expression. */
function compileText(text: string, dayMatch: DayMatch | undefined): CompiledCron {
  const invisible = invisibleCharacter(text);
  if (invisible) throw new Error(invisible.cause);
  const expression = normalizeExpression(text);
  const fields = parseExpression(expression);
  const eitherDay = matchesEitherDay(fields, dayMatch);
  const times = new WallClockTimes(fields, eitherDay);
  if (!times.exist()) throw new Error('it never fires, as none of its months has such a day');

  const warning = warningFor(expression, eitherDay && dayMatch === undefined);
  const everyHour = fields.hour.values.length === 24;
  return {
    parsed: warning === undefined ? { expression } : { expression, warning },
    ambiguity: weekdayAmbiguity(expression),
    times,
    runsAfterGap: !everyHour,
    runsInRepeat: everyHour || fields.second.hasStep || fields.minute.hasStep,
  };
}

function matchesEitherDay({ day, weekday }: CronFields, dayMatch: DayMatch | undefined): boolean {
  if (day.isEveryDay || weekday.isEveryDay) return false;
  // Nest has no L, W or #, so an expression with them was written for Spring.
  return dayMatch === undefined ? day.rules.length + weekday.rules.length === 0 : dayMatch === 'or';
}

function warningFor(expression: string, eitherDayByDefault: boolean): string | undefined {
  const differences: string[] = [];
  if (eitherDayByDefault) {
    differences.push(
      'restricts both the day of the month and the day of the week. It runs on days that match ' +
        "either, as in Nest; Spring needs both to match. Set dayMatch to 'or' or 'and' to choose.",
    );
  }
  const weekday = expression.slice(expression.lastIndexOf(' ') + 1);
  if (FROM_EITHER_SUNDAY.test(weekday)) {
    differences.push(
      `has ${show(weekday)} as its days of the week. They are counted as in Nest, where the week ` +
        'begins on Sunday; in Spring it ends there. List the days, as in MON,WED,FRI, to choose.',
    );
  }
  const misplaced = misplacedName(expression);
  if (misplaced !== undefined) {
    differences.push(`${misplaced}; Spring refuses it. Move the name, or write the number.`);
  }
  if (differences.length === 0) return undefined;
  return `The cron ${show(expression)} ${differences.join(' It also ')}`;
}

function invalid(expression: unknown, cause: string): Error {
  return new Error(`invalid cron expression ${show(expression)}: ${cause}`);
}
