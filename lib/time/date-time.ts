// Reads the times that users give, and converts between real time and a zone's wall clock. A wall-clock
// time is the milliseconds since that clock showed the start of 1970.
import { types } from 'node:util';
import { show } from '../support/show.js';
import { DAY_MS, formatDay, LAST_DAY } from './days.js';
import { DAY, type ZoneRules, zoneRules } from './zone-rules.js';
import { normalizeZone } from './zone.js';

/**
 * A `Date`, an ISO 8601 time with an offset (`'2027-01-31T09:00+01:00'`), or a wall-clock time or
 * day in the schedule's zone (`'2027-01-31T09:00'`, `'2027-01-31'`).
 */
export type DateTime = Date | string;

/** A checked `DateTime`: epoch milliseconds, or a wall-clock time as ISO text, which still needs a zone. */
export type StoredTime = number | string;

const MAX_LENGTH = 100;
const DAY_TEXT = /^(\d{4})-(\d\d?)-(\d\d?)$/;
const TIME_TEXT =
  /^(\S+?)(?:(?:\s*T\s*|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s*(Z|[+-]\d\d(?::?\d\d)?)?)?$/;

/** Checks a day such as `'2027-01-31'`. */
export function parseDay(value: unknown, what: string): number {
  const day = typeof value === 'string' ? readDay(value.trim(), value, what) : undefined;
  if (day !== undefined) return day;
  const cause = types.isDate(value) ? 'a Date is another day in another zone; ' : '';
  throw invalid(value, what, `${cause}write the year, month and day as text, as in '2027-01-31'`);
}

/** Checks a `DateTime`. `edge` says which end of the day a day alone stands for. */
export function parseTime(value: unknown, what: string, edge: 'start' | 'end'): StoredTime {
  if (types.isDate(value)) return checkRange(value.getTime(), value, what);
  const text = typeof value === 'string' && value.length <= MAX_LENGTH ? value.trim() : '';
  const [, date = '', hour, minute, second = '0', fraction = '', offset] =
    TIME_TEXT.exec(text.toUpperCase()) ?? [];
  const day = readDay(date, value, what);
  if (day === undefined) {
    const forms = "'2027-01-31', '2027-01-31T09:00' or '2027-01-31T09:00+01:00'";
    throw invalid(value, what, `give a Date, or put the year first, as in ${forms}`);
  }
  if (hour === undefined) return formatWall(day * DAY_MS + (edge === 'end' ? DAY_MS - 1 : 0));
  if (Number(hour) > 23 || Number(minute) > 59 || Number(second) > 59) {
    throw invalid(value, what, 'a day has no such time');
  }
  const seconds = day * DAY + Number(hour) * 3600 + Number(minute) * 60 + Number(second);
  const wall = formatWall(seconds * 1000 + Number(fraction.padEnd(3, '0').slice(0, 3)));
  if (offset === undefined) return wall;
  if (!/^(Z|.(0\d|1[0-7]):?([0-5]\d)?|.18:?(00)?)$/.test(offset)) {
    throw invalid(value, what, "its offset must be from '-18:00' to '+18:00'");
  }
  return checkRange(instantOf(wall, offset), value, what);
}

/** Returns the epoch milliseconds of a checked time. */
export function instantOf(time: StoredTime, timeZone: string): number {
  return typeof time === 'number' ? time : fromWall(readWall(time), rulesOfZone(timeZone));
}

/**
 * Like `instantOf`, for the end of a range. A wall-clock time lasts until the next one begins, so a
 * day whose last hour is repeated includes the repeat.
 */
export function lastInstantOf(time: StoredTime, timeZone: string): number {
  if (typeof time === 'number') return time;
  const [wall, zone] = [readWall(time), rulesOfZone(timeZone)];
  return Math.max(fromWall(wall, zone), fromWall(wall + 1, zone) - 1);
}

/** Returns the wall-clock time that a checked time names in a zone. */
export function wallOf(time: StoredTime, timeZone: string): number {
  return typeof time === 'number' ? toWall(time, rulesOfZone(timeZone)) : readWall(time);
}

/** Returns the day that a checked time has in a zone. */
export function dayOf(time: StoredTime, timeZone: string): number {
  return Math.floor(wallOf(time, timeZone) / DAY_MS);
}

/** Formats a checked time for people, as in `'2027-01-31 09:00'`. A day's start or end is the day alone. */
export function describeTime(time: StoredTime, timeZone: string, edge: 'start' | 'end'): string {
  const wall = wallOf(time, timeZone);
  const day = formatDay(Math.floor(wall / DAY_MS));
  if ((edge === 'end' ? wall + 1 : wall) % DAY_MS === 0) return day;
  return `${day} ${formatWall(wall).slice(11, 19).replace(/:00$/, '')}`;
}

/** Returns the rules of a zone in any spelling. */
export function rulesOfZone(timeZone: string): ZoneRules {
  return zoneRules(normalizeZone(timeZone));
}

/**
 * Returns when a zone's clock shows a time. As for a cron, a time that daylight saving repeats counts
 * the first time, and one that it skips counts as the moment of the change.
 */
export function fromWall(wall: number, zone: ZoneRules): number {
  const second = Math.floor(wall / 1000);
  // No offset is a day long, so the search starts before the clock can have shown that time.
  for (let start = second - DAY; ;) {
    const { offset, end } = zone.spanAt(start);
    if (second - offset < start) return start * 1000;
    if (second - offset < end) return wall - offset * 1000;
    start = end;
  }
}

function toWall(instant: number, zone: ZoneRules): number {
  return instant + zone.spanAt(Math.floor(instant / 1000)).offset * 1000;
}

function formatWall(wall: number): string {
  return new Date(wall).toISOString().slice(0, -1);
}

function readWall(text: string): number {
  return Date.parse(`${text}Z`);
}

/** Returns undefined if the text has another form. `Date` alone would roll 30 February over into March. */
function readDay(text: string, value: unknown, what: string): number | undefined {
  const [year, month, day] = DAY_TEXT.exec(text)?.slice(1).map(Number) ?? [];
  if (year === undefined || month === undefined) return undefined;
  if (year < 1970) throw invalid(value, what, 'it is not in the years 1970 to 9999');
  const date = new Date(Date.UTC(year, month - 1, day));
  if (date.getUTCMonth() === month - 1 && date.getUTCDate() === day) return date.getTime() / DAY_MS;
  throw invalid(value, what, 'that date does not exist');
}

function checkRange(instant: number, value: unknown, what: string): number {
  if (instant >= 0 && instant < (LAST_DAY + 1) * DAY_MS) return instant;
  throw invalid(value, what, 'it is not a valid time in the years 1970 to 9999');
}

function invalid(value: unknown, what: string, cause: string): Error {
  return new Error(`invalid ${what} ${show(value)}: ${cause}`);
}
