// A day is a whole number: the days since 1 January 1970 on a wall clock, which has no zone.
import { DAY } from './zone-rules.js';

/** A set of days, as the function that returns its first day at or after `from`, or Infinity. */
export type DaySet = (from: number) => number;

/** The milliseconds in a day on a wall clock. */
export const DAY_MS = DAY * 1000;

/** 31 December 9999. No schedule has a later day. */
export const LAST_DAY = Date.UTC(9999, 11, 31) / DAY_MS;

/** Returns the day of the week, with Sunday as 0. 1970 began on a Thursday. */
export function weekdayOf(day: number): number {
  return ((day % 7) + 11) % 7;
}

/** Returns the month that has a day, counted from January 1970. */
export function monthOf(day: number): number {
  const date = new Date(day * DAY_MS);
  return (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth();
}

/** Returns the first day of a month that is counted from January 1970. */
export function startOfMonth(month: number): number {
  return Date.UTC(1970, month) / DAY_MS;
}

/** Returns the year that has a day. */
export function yearOf(day: number): number {
  return new Date(day * DAY_MS).getUTCFullYear();
}

/** Formats a day as `2027-01-31`. */
export function formatDay(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

/** Returns the days of a set from `first` to `last`, both inclusive. */
export function daysBetween(days: DaySet, first: number, last = LAST_DAY): DaySet {
  return (from) => {
    const start = Math.max(from, first);
    const day = start > last ? Infinity : days(start);
    return day > last ? Infinity : day;
  };
}

/** Counts the days of a set from `first` to `last`, both inclusive, and stops at `limit`. */
export function countDays(days: DaySet, first: number, last: number, limit: number): number {
  let count = 0;
  for (let day = days(first); day <= last && count < limit; day = days(day + 1)) count++;
  return count;
}
