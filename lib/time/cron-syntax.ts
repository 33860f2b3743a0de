import { show } from '../support/show.js';
import { FIELDS, type FieldSpec, NUMBER_OF_NAME, parseField } from './cron-fields.js';

/** The parsed fields of an expression. */
export type CronFields = { [Key in keyof typeof FIELDS]: ReturnType<(typeof parseField)[Key]> };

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

/** Returns the same text for expressions that differ only in spaces and letter case. */
export function normalizeExpression(typed: string): string {
  const text = typed.trim().replace(/\s+/g, ' ');
  if (text.startsWith('@')) return text.toLowerCase();
  const spaced = text.toUpperCase().replace(/(?<=[A-Z]{3}) ?([,-]) ?(?=[A-Z]{3})/g, '$1');
  // '0 9, 17 * * *' may be five fields or six, so spaces in lists are removed only if six remain.
  const closed = spaced.replace(/ ?, ?/g, ',');
  const fields = (closed.split(' ').length === 6 ? closed : spaced).split(' ');
  return (fields.length === 7 ? withoutYear(fields) : fields).join(' ');
}

/** Parses a normalized expression. An error's message names the cause, but not the expression. */
export function parseExpression(expression: string): CronFields {
  if (expression.startsWith('@') && !MACROS.has(expression)) {
    throw new Error(`the macros are ${[...MACROS.keys()].join(', ')}`);
  }
  if (expression === '') throw new Error('it is empty');
  const texts = (MACROS.get(expression) ?? expression).split(' ');
  if (texts.length === 5) texts.unshift('0');
  if (texts.length !== 6) {
    throw new Error(`it needs 5 fields, or 6 with the seconds first, and has ${texts.length}`);
  }
  const entries = Object.entries(parseField).map(([key, parse], i) => [key, parse(texts[i]!)]);
  return Object.fromEntries(entries) as CronFields;
}

/** Returns a warning if a valid expression has a name outside its own field, as in `0 0 MON * *`. */
export function misplacedName(expression: string): string | undefined {
  const texts = expression.split(' ');
  const fields: FieldSpec[] = Object.values(FIELDS).slice(-texts.length);
  for (const [index, { label, names }] of fields.entries()) {
    const name = texts[index]?.match(/[A-Z]{3}/g)?.find((found) => !names?.includes(found));
    if (name)
      return `has ${name} as its ${label}, where Nest reads it as ${NUMBER_OF_NAME.get(name)}`;
  }
  return undefined;
}

/** Seven fields are Quartz's form, which is accepted if it means the same without the year. */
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
