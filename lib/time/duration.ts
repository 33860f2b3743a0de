import { checking } from '../support/errors.js';
import { show } from '../support/show.js';

/**
 * A length of time: milliseconds, a number with a unit (`'500ms'`, `'30s'`, `'10m'`, `'2h'`, `'30d'`,
 * `'1h 30m'`) or ISO 8601 (`'PT15M'`). A day is 24 hours, and the most is 3,660 days.
 */
export type Duration = number | string;

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const WEEK = 7 * DAY;

// Ten years is more than any wait, and less than a timestamp that was passed by mistake.
const MAX_DAYS = 3660;
const MAX_LENGTH = 100;

const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(ms|msecs?|millis|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, WEEK],
];
const SHORT_UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };

const AMOUNT = String.raw`(\d+(?:\.\d+)?|\.\d+)`;
const TERM = new RegExp(`${AMOUNT} ?([a-z]+) ?`, 'gy');
const ISO = new RegExp(
  `^p(?!$)(?:${AMOUNT}w)?(?:${AMOUNT}d)?(?:t(?!$)(?:${AMOUNT}h)?(?:${AMOUNT}m)?(?:${AMOUNT}s)?)?$`,
);
const ISO_UNITS = [WEEK, DAY, HOUR, MINUTE, SECOND];
const CALENDAR_UNIT = /^p[^t]*\d[ym]|\d ?(mos?|months?|y|yrs?|years?)\b/;

/** Returns a duration in whole milliseconds. Throws, with the value and the cause, if it is invalid. */
export function parseDuration(value: unknown): number {
  const milliseconds = typeof value === 'string' ? readText(value) : value;
  if (typeof milliseconds !== 'number' || Number.isNaN(milliseconds)) {
    throw invalid(
      value,
      "write milliseconds, a number with a unit ('500ms', '30s', '10m', '2h', '30d') " +
        "or ISO 8601 ('PT15M')",
    );
  }
  if (milliseconds < 0) throw invalid(value, 'it is negative');
  if (milliseconds > MAX_DAYS * DAY) throw invalid(value, `it is longer than ${MAX_DAYS} days`);
  return Math.abs(Math.round(milliseconds));
}

/** Formats milliseconds for people, as in `'1h 30m'`. `parseDuration` accepts the result. */
export function formatDuration(milliseconds: number): string {
  const terms: string[] = [];
  let rest = Math.round(milliseconds);
  for (const [unit, size] of Object.entries(SHORT_UNITS)) {
    if (rest >= size) terms.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return terms.join(' ') || '0ms';
}

/** Returns NaN if the text has no known form. */
function readText(value: string): number {
  const typed = value.trim().replace(/\s+/g, ' ');
  if (typed.length > MAX_LENGTH) return NaN;
  if (/^-?\d+$/.test(typed)) return Number(typed);
  if (/^[\d.]+ ?M$/.test(typed)) {
    throw invalid(value, "M may mean minutes or months; write 'm' for minutes, or use days");
  }
  const text = typed.toLowerCase();
  if (CALENDAR_UNIT.test(text)) {
    throw invalid(
      value,
      "months and years have no fixed length; use days or a cron, or 'PT1M' for a minute",
    );
  }
  return text.startsWith('-') ? -readUnsigned(text.slice(1)) : readUnsigned(text);
}

function readUnsigned(text: string): number {
  const iso = ISO.exec(text.replace(',', '.'));
  if (iso) return ISO_UNITS.reduce((sum, size, i) => sum + size * Number(iso[i + 1] ?? 0), 0);

  let total = 0;
  let read = 0;
  let lastSize = Infinity;
  for (const [term, amount, unit = ''] of text.matchAll(TERM)) {
    const size = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    // Units must get smaller, because the m of '1m 15d' probably means a month.
    if (size === undefined || size >= lastSize) return NaN;
    total += Number(amount) * size;
    read += term.length;
    lastSize = size;
  }
  return read > 0 && read === text.length ? total : NaN;
}

function invalid(value: unknown, cause: string): Error {
  return new Error(`invalid duration ${show(value)}: ${cause}`);
}

/** Parses the option named `what` into milliseconds, and refuses less than `min`. */
export function checkDuration(value: unknown, what: string, min = 0): number {
  const milliseconds = checking(what, () => parseDuration(value));
  if (milliseconds < min) throw new Error(`${what} must be at least ${min} ms, got ${show(value)}`);
  return milliseconds;
}
