import { show } from '../support/show.js';
import { WEEKDAYS } from './cron-fields.js';

/** Quartz, like AWS, numbers Sunday as 1, and Spring numbers Monday as 1. */
type Dialect = 'Quartz' | 'Spring';

const NUMBERED = /(^|[,-])\d/;
const ITEM = /^(\*|[A-Z]{3}|\d+)(?:-([A-Z]{3}|\d+))?(?:\/(\d+)|(L|#\d+))?$/;

/**
 * Explains why a normalized expression has two readings, if it does. Quartz needs a `?` in a day
 * field and Spring allows one, so `? * 2-6` may come from either, and they are a day apart.
 */
export function weekdayAmbiguity(expression: string): string | undefined {
  const fields = expression.split(' ');
  const weekday = fields.at(-1)!;
  if (fields.at(-3) !== '?' || !NUMBERED.test(weekday)) return undefined;
  // Quartz has no day 0, so a field with one has no reading there.
  const quartz = nameWeekdays(weekday, 'Quartz');
  const spring = nameWeekdays(weekday, 'Spring');
  if (quartz === undefined || spring === undefined || quartz === spring) return undefined;
  const written = (days: string): string => show(fields.with(-1, days).join(' '));
  return (
    `with ? as the day of the month, the day of the week ${show(weekday)} is ${quartz} in Quartz, ` +
    `where 1 is Sunday, and ${spring} in Spring, where 1 is Monday; ` +
    `write ${written(quartz)} for Quartz, or ${written(spring)} for Spring`
  );
}

/** Replaces the numbers in a weekday field with names. Returns undefined if the dialect refuses the field. */
export function nameWeekdays(field: string, dialect: Dialect): string | undefined {
  if (field === '*' || field === '?') return field;
  // Quartz reads a lone L as the last day of the week.
  if (field === 'L' && dialect === 'Quartz') return 'SAT';
  const items = field.split(',').map((item) => readItem(item, dialect));
  if (!items.every((item) => item !== undefined)) return undefined;
  const plainDays = new Set(items.flatMap(({ days, rule }) => (rule ? [] : days)));
  return plainDays.size === 7 ? '*' : items.map(writeItem).join(',');
}

interface Item {
  /** In the order of the range, with Sunday as 0. */
  readonly days: number[];
  /** `L`, `#n` or nothing. */
  readonly rule: string;
  readonly isRange: boolean;
}

function readItem(item: string, dialect: Dialect): Item | undefined {
  const [, from, to, step, rule = ''] = ITEM.exec(item) ?? [];
  if (from === undefined) return undefined;
  let first = from === '*' ? 1 : numberOf(from, dialect);
  const isOpen = from === '*' || step !== undefined;
  let last = to === undefined ? (isOpen ? 7 : first) : numberOf(to, dialect);
  const stride = Number(step ?? 1);
  if (Number.isNaN(first + last) || stride === 0) return undefined;
  // In Spring, Sunday begins a range as 0. In Quartz, a range wraps around the week.
  if (dialect === 'Spring' && first === 7 && to !== undefined) first = 0;
  if (dialect === 'Quartz' && last < first) last += 7;
  if (last < first) return undefined;

  const days: number[] = [];
  for (let day = first; day <= last; day += stride) {
    days.push((dialect === 'Quartz' ? day - 1 : day) % 7);
  }
  return { days, rule, isRange: stride === 1 && days.length > 1 };
}

/** Returns a day's number in the dialect, from 1 to 7, or NaN. */
function numberOf(text: string, dialect: Dialect): number {
  const index = WEEKDAYS.indexOf(text);
  if (index >= 0) return dialect === 'Quartz' ? index + 1 : index || 7;
  return Number(text) >= 1 && Number(text) <= 7 ? Number(text) : NaN;
}

function writeItem({ days, rule, isRange }: Item): string {
  const names = days.map((day) => WEEKDAYS[day]!);
  // A range here may begin or end on Sunday, but not pass it.
  const fitsRange = isRange && !days.slice(1, -1).includes(0);
  return (fitsRange ? `${names[0]}-${names.at(-1)}` : names.join(',')) + rule;
}
