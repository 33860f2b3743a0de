import { CronDate, CronPattern } from 'croner';
import { memoize } from '../support/memoize.js';

// Croner says what each item of a list matches. A compiled pattern holds 81 KB, so only its answer
// is kept: thousands of different expressions are made of a few hundred different items.
const KEPT = 2000;
const DAY_MS = 86_400_000;

/** The values that a field allows, in ascending order. */
export type Values = readonly number[];

/** The days that a field allows in a month of this kind, as bits: the lowest is the 1st. */
export type Days = (monthKind: number) => number;

/** To a day field, months differ only in their length and first weekday: there are 28 kinds. */
export function monthKind(firstDaySince1970: number, length: number): number {
  return (length - 28) * 7 + (((firstDaySince1970 % 7) + 7) % 7);
}

/** What a field of seconds or of minutes allows. */
export const sixtieths = valueField((item) => new CronPattern(`${item} * * * *`).minute);

/** What a field of hours allows. */
export const hours = valueField((item) => new CronPattern(`* ${item} * * *`).hour);

/** What a field of months allows, with January as 0. */
export const months = valueField((item) => new CronPattern(`* * * ${item} *`).month);

/** What a field of days of the month allows. */
export const days = dayField((item) => {
  if (!item.startsWith('L-')) return askCroner(`* * ${item} * *`);
  // Croner has no L-n: it is L, moved.
  const last = askCroner('* * L * *');
  return (kind: number): number => last(kind) >> Number(item.slice(2));
});

/** What a field of days of the week allows. */
export const weekdays = dayField((item) => askCroner(`* * * * ${item}`));

function valueField(flagsOf: (item: string) => readonly number[]): (field: string) => Values {
  const valuesOf = memoize(KEPT, (item: string) =>
    flagsOf(item).flatMap((allowed, value) => (allowed ? [value] : [])),
  );
  return memoize(KEPT, (field: string) =>
    [...new Set(field.split(',').flatMap(valuesOf))].sort((a, b) => a - b),
  );
}

function dayField(read: (item: string) => Days): (field: string) => Days {
  const daysOf = memoize(KEPT, read);
  return memoize(KEPT, (field: string): Days => {
    const items = field.split(',').map(daysOf);
    return (kind: number): number => items.reduce((bits, item) => bits | item(kind), 0);
  });
}

function askCroner(expression: string): Days {
  const byKind: number[] = [];
  return (kind: number): number => {
    if (byKind[kind] === undefined) {
      const pattern = new CronPattern(expression);
      byKind[kind] = sampleMonth(kind).reduce(
        (bits, date, index) => (date.match(pattern, {}) ? bits | (1 << index) : bits),
        0,
      );
    }
    return byKind[kind];
  };
}

/** The days of some month of this kind. */
const sampleMonth = memoize(28, (kind: number): CronDate[] => {
  for (let month = 0; ; month++) {
    const first = Date.UTC(1970, month) / DAY_MS;
    const length = Date.UTC(1970, month + 1) / DAY_MS - first;
    if (monthKind(first, length) === kind) {
      return Array.from({ length }, (_, day) => new CronDate(new Date((first + day) * DAY_MS), 0));
    }
  }
});
