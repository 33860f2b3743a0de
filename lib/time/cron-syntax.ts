import { show } from '../support/show.js';

/** The six fields, with numbers for names and only the spellings that croner reads, but for `L-n`. */
export type CronFields = Readonly<Record<keyof typeof FIELDS, string>>;

interface Field {
  readonly label: string;
  readonly min: number;
  readonly max: number;
  readonly names?: readonly string[];
}

/** The names of the days, from Sunday as 0. */
export const WEEKDAYS = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT'];
const MONTHS = 'JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC'.split(' ');
const NUMBER_OF_NAME = new Map([
  ...WEEKDAYS.map((name, index) => [name, index] as const),
  ...MONTHS.map((name, index) => [name, index + 1] as const),
]);

/** What each field is called, and the values that it takes. */
export const FIELDS = {
  second: { label: 'second', min: 0, max: 59 },
  minute: { label: 'minute', min: 0, max: 59 },
  hour: { label: 'hour', min: 0, max: 23 },
  day: { label: 'day of the month', min: 1, max: 31 },
  month: { label: 'month', min: 1, max: 12, names: MONTHS },
  weekday: { label: 'day of the week', min: 0, max: 7, names: WEEKDAYS },
} satisfies Record<string, Field>;

const MACROS = new Map([
  ['@yearly', '0 0 0 1 1 *'],
  ['@annually', '0 0 0 1 1 *'],
  ['@monthly', '0 0 0 1 * *'],
  ['@weekly', '0 0 0 * * 0'],
  ['@daily', '0 0 0 * * *'],
  ['@midnight', '0 0 0 * * *'],
  ['@hourly', '0 0 * * * *'],
  ['@minutely', '0 * * * * *'],
  ['@secondly', '* * * * * *'],
  ['@weekdays', '0 0 0 * * 1-5'],
  ['@weekends', '0 0 0 * * 0,6'],
]);

const RANGE = /^(?:\*|(\d+|[A-Z]+)(?:-(\d+|[A-Z]+))?)(?:\/(\d+))?$/;

/** One spelling for expressions that differ in spaces and letter case. */
export function cleanExpression(typed: string): string {
  const text = typed.trim().replace(/\s+/g, ' ');
  if (text.startsWith('@')) return text.toLowerCase();
  const spaced = text.toUpperCase().replace(/(?<=[A-Z]{3}) ?([,-]) ?(?=[A-Z]{3})/g, '$1');
  // '0 9, 17 * * *' may be five fields or six, so a list is only closed up where six remain.
  const closed = spaced.replace(/ ?, ?/g, ',');
  const fields = (closed.split(' ').length === 6 ? closed : spaced).split(' ');
  return (fields.length === 7 ? withoutYear(fields) : fields).join(' ');
}

/** Checks a cleaned expression. What it throws is the cause alone. */
export function readFields(expression: string): CronFields {
  if (expression.startsWith('@') && !MACROS.has(expression)) {
    throw new Error(`the macros are ${[...MACROS.keys()].join(', ')}`);
  }
  if (expression === '') throw new Error('it is empty');
  const texts = (MACROS.get(expression) ?? expression).split(' ');
  if (texts.length === 5) texts.unshift('0');
  if (texts.length !== 6) {
    throw new Error(`it needs 5 fields, or 6 with the seconds first, and has ${texts.length}`);
  }
  const [second = '', minute = '', hour = '', day = '', month = '', weekday = ''] = texts;
  return {
    second: readList(second, FIELDS.second),
    minute: readList(minute, FIELDS.minute),
    hour: readList(hour, FIELDS.hour),
    day: day === '?' ? '*' : readList(day, FIELDS.day, readDayRule),
    month: readList(month, FIELDS.month),
    weekday: weekday === '?' ? '*' : readList(weekday, FIELDS.weekday, readWeekdayRule),
  };
}

/** What is wrong if a valid expression has a name outside its own field, as in `0 0 MON * *`. */
export function misplacedName(expression: string): string | undefined {
  const texts = expression.split(' ');
  const fields: Field[] = Object.values(FIELDS).slice(-texts.length);
  for (const [index, { label, names }] of fields.entries()) {
    const name = texts[index]?.match(/[A-Z]{3}/g)?.find((found) => !names?.includes(found));
    if (name)
      return `has ${name} as its ${label}, where Nest reads it as ${NUMBER_OF_NAME.get(name)}`;
  }
  return undefined;
}

/** Seven fields are Quartz's form, which is honoured where it means the same without the year. */
function withoutYear(fields: string[]): string[] {
  const [weekday = '', year] = fields.slice(5);
  if (year !== '*' && year !== '?') {
    throw new Error(
      `it has 7 fields, and the last, a year, can only be *, not ${show(year)}; ` +
        'use 5 or 6 fields, or a Date to run once',
    );
  }
  if (/(^|[,-])\d|\*\//.test(weekday)) {
    throw new Error(
      'it has 7 fields, as in Quartz, where day 1 of the week is Sunday and not Monday; ' +
        'name the days, as in MON-FRI',
    );
  }
  return fields.slice(0, 6);
}

function readList(
  text: string,
  field: Field,
  readRule?: (item: string) => string | undefined,
): string {
  if (text === '*') return text;
  const items = text.split(',');
  if (items.includes('')) {
    throw new Error(`the ${field.label} ${show(text)} has a stray comma, or a space in its list`);
  }
  return items.map((item) => readRule?.(item) ?? readRange(item, field)).join(',');
}

function readDayRule(item: string): string | undefined {
  if (item === 'L' || item === 'LW') return item;
  const [, nearest] = /^(\d+)W$/.exec(item) ?? [];
  if (nearest !== undefined) return `${readValue(nearest, FIELDS.day)}W`;
  const [, before] = /^L-(\d+)$/.exec(item) ?? [];
  if (before === undefined) return undefined;
  return `L-${readValue(before, { label: 'number after L-', min: 1, max: 30 })}`;
}

function readWeekdayRule(item: string): string | undefined {
  const [, name, nth] = /^(\d+|[A-Z]{3})(?:L|#(\d+))$/.exec(item) ?? [];
  if (name === undefined) return undefined;
  const weekday = readValue(name, FIELDS.weekday) % 7;
  if (nth === undefined) return `${weekday}L`;
  return `${weekday}#${readValue(nth, { label: 'number after #', min: 1, max: 5 })}`;
}

function readRange(item: string, field: Field): string {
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
  if (low + stride > high) return String(low);
  return isOpen ? `${low}-${high}/${stride}` : `${low}-${high}`;
}

function readValue(text: string, { label, min, max, names }: Field): number {
  // As in Nest, a name stands for its number in any field.
  const value = NUMBER_OF_NAME.get(text) ?? (/^\d/.test(text) ? Number(text) : NaN);
  if (value >= min && value <= max) return value;
  const byName = names ? ` or ${names[0]} to ${names.at(-1)}` : '';
  throw new Error(`the ${label} must be from ${min} to ${max}${byName}, got ${show(text)}`);
}
