// Parses one field of a cron expression into the values that it matches.
import { memoize } from '../support/memoize.js';
import { show } from '../support/show.js';
import { weekdayOf } from './days.js';

/** A parsed field. */
export interface Field {
  /** The numbers that the field lists, in ascending order. */
  readonly values: readonly number[];
  /** Whether a `*` or a step produced some of the values. */
  readonly hasStep: boolean;
  readonly rules: readonly DayRule[];
}

/** A parsed day of the month or day of the week. */
export interface DayField extends Field {
  readonly matches: (date: CalendarDay) => boolean;
  /** As in Nest, a field that lists all of its values restricts nothing, like `*`. */
  readonly isEveryDay: boolean;
}

/** A day, with all that a day field can ask about it. */
export interface CalendarDay {
  readonly day: number;
  /** Sunday is 0. */
  readonly weekday: number;
  readonly monthLength: number;
}

/** An item with `L`, `W` or `#`, which matches a different day in each month. */
interface DayRule {
  /** The item with a number in place of a name, such as `1#2` for `MON#2`. */
  readonly text: string;
  readonly matches: (date: CalendarDay) => boolean;
}

/** The name of a field in messages, and the values that the field takes. */
export interface FieldSpec {
  readonly label: string;
  readonly min: number;
  readonly max: number;
  readonly names?: readonly string[];
}

/** The names of the days, from Sunday as 0. */
export const WEEKDAYS = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT'];
const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');

/** The number that each name of a day or month stands for. */
export const NUMBER_OF_NAME = new Map([
  ...WEEKDAYS.map((name, index) => [name, index] as const),
  ...MONTHS.map((name, index) => [name, index + 1] as const),
]);

/** The six fields, in the order in which an expression has them. */
export const FIELDS = {
  second: { label: 'second', min: 0, max: 59 },
  minute: { label: 'minute', min: 0, max: 59 },
  hour: { label: 'hour', min: 0, max: 23 },
  day: { label: 'day of the month', min: 1, max: 31 },
  month: { label: 'month', min: 1, max: 12, names: MONTHS },
  weekday: { label: 'day of the week', min: 0, max: 7, names: WEEKDAYS },
} satisfies Record<string, FieldSpec>;

const JANUARY_1970 = Array.from({ length: 31 }, (_, index) => calendarDay(index, 0, 31));
const RANGE = /^(?:\*|(\d+|[A-Z]+)(?:-(\d+|[A-Z]+))?)(?:\/(\d+))?$/;

// Thousands of different expressions are made of a few hundred different fields, which they share.
const FIELDS_CACHED = 2000;

/** The parser of each field, in the order of `FIELDS`. An error's message names the cause, but not the expression. */
export const parseField = {
  second: valueParser(FIELDS.second),
  minute: valueParser(FIELDS.minute),
  hour: valueParser(FIELDS.hour),
  day: dayParser('day', readDayRule),
  month: valueParser(FIELDS.month),
  weekday: dayParser('weekday', readWeekdayRule),
};

/** Describes a day of the month that lasts from `start` up to `end`. All three count days since 1970. */
export function calendarDay(day: number, start: number, end: number): CalendarDay {
  return { day: day - start + 1, weekday: weekdayOf(day), monthLength: end - start };
}

type RuleReader = (item: string) => DayRule | undefined;

function valueParser(field: FieldSpec): (text: string) => Field {
  return memoize(FIELDS_CACHED, (text: string) => readList(text, field));
}

function dayParser(key: 'day' | 'weekday', readRule: RuleReader): (text: string) => DayField {
  return memoize(FIELDS_CACHED, (text: string) => {
    const field = readList(text === '?' ? '*' : text, FIELDS[key], readRule);
    const matches = (date: CalendarDay): boolean =>
      field.values.includes(date[key]) || field.rules.some((rule) => rule.matches(date));
    return { ...field, matches, isEveryDay: JANUARY_1970.every(matches) };
  });
}

function readList(text: string, field: FieldSpec, readRule?: RuleReader): Field {
  const items = text.split(',');
  if (items.includes('')) {
    throw new Error(`the ${field.label} ${show(text)} has a stray comma, or a space in its list`);
  }
  const values = new Set<number>();
  const rules: DayRule[] = [];
  let hasStep = false;
  for (const item of items) {
    const rule = readRule?.(item);
    const range = rule ? [] : readRange(item, field);
    if (rule) rules.push(rule);
    for (const value of range) values.add(field === FIELDS.weekday ? value % 7 : value);
    hasStep ||= range.length > 1 && /[*/]/.test(item);
  }
  return { values: [...values].sort((a, b) => a - b), hasStep, rules };
}

function readDayRule(item: string): DayRule | undefined {
  if (item === 'L') return { text: item, matches: (date) => date.day === date.monthLength };
  if (item === 'LW')
    return { text: item, matches: (date) => isNearestWorkday(date, date.monthLength) };
  if (/^\d+W$/.test(item)) {
    const target = readValue(item.slice(0, -1), FIELDS.day);
    return { text: `${target}W`, matches: (date) => isNearestWorkday(date, target) };
  }
  if (!/^L-\d+$/.test(item)) return undefined;
  const before = readValue(item.slice(2), { label: 'number after L-', min: 1, max: 30 });
  return { text: `L-${before}`, matches: (date) => date.day === date.monthLength - before };
}

/** Whether `date` is the day from Monday to Friday that is nearest to `target`, within its month. */
function isNearestWorkday({ day, weekday, monthLength }: CalendarDay, target: number): boolean {
  if (target > monthLength) return false;
  const name = WEEKDAYS[(weekday + target - day + 35) % 7];
  if (name === 'SAT') return day === (target === 1 ? 3 : target - 1);
  if (name === 'SUN') return day === (target === monthLength ? target - 2 : target + 1);
  return day === target;
}

function readWeekdayRule(item: string): DayRule | undefined {
  const [, name, count] = /^(\d+|[A-Z]{3})(?:L|#(\d+))$/.exec(item) ?? [];
  if (name === undefined) return undefined;
  const weekday = readValue(name, FIELDS.weekday) % 7;
  if (count === undefined) {
    return {
      text: `${weekday}L`,
      matches: (date) => date.weekday === weekday && date.day + 7 > date.monthLength,
    };
  }
  const nth = readValue(count, { label: 'number after #', min: 1, max: 5 });
  return {
    text: `${weekday}#${nth}`,
    matches: (date) => date.weekday === weekday && Math.ceil(date.day / 7) === nth,
  };
}

function readRange(item: string, field: FieldSpec): number[] {
  const match = RANGE.exec(item);
  if (!match) throw new Error(`${show(item)} cannot be read as the ${field.label}`);
  const [, from, to, step] = match;
  let low = from === undefined ? field.min : readValue(from, field);
  const isOpen = from === undefined || step !== undefined;
  let high = to === undefined ? (isOpen ? field.max : low) : readValue(to, field);
  if (field === FIELDS.weekday && low > high) {
    // Sunday begins a range as 0 and ends one as 7.
    if (low === 7) low = 0;
    else if (high === 0) high = 7;
  }
  if (low > high) {
    throw new Error(
      `the range ${show(item)} in the ${field.label} runs backwards; write it as two, with a comma`,
    );
  }
  const stride = Number(step ?? 1);
  if (stride === 0) throw new Error(`${show(item)} in the ${field.label} has a step of 0`);
  const values: number[] = [];
  for (let value = low; value <= high; value += stride) values.push(value);
  return values;
}

function readValue(text: string, { label, min, max, names }: FieldSpec): number {
  // As in Nest, a name stands for its number in any field.
  const value = NUMBER_OF_NAME.get(text) ?? (/^\d/.test(text) ? Number(text) : NaN);
  if (value >= min && value <= max) return value;
  const byName = names ? ` or ${names[0]} to ${names.at(-1)}` : '';
  throw new Error(`the ${label} must be from ${min} to ${max}${byName}, got ${show(text)}`);
}
