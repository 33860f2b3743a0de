// A calendar's days are text such as '2027-01-31', and belong to no zone. So all arithmetic is in UTC.

/** The API's names for the days of the week, from Monday. */
export const WEEKDAYS = ['MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT', 'SUN'];

const A_MONDAY = '2024-01-01';

function formatter(options: Intl.DateTimeFormatOptions): (day: string) => string {
  const format = new Intl.DateTimeFormat(undefined, { ...options, timeZone: 'UTC' });
  return (day) => format.format(new Date(day));
}

export const formatDay = formatter({ dateStyle: 'full' });
export const formatMonth = formatter({ month: 'long' });
const formatShortWeekday = formatter({ weekday: 'short' });

/** Formats one of `WEEKDAYS` in the user's language. */
export function formatWeekday(weekday: string): string {
  return formatShortWeekday(addDays(A_MONDAY, WEEKDAYS.indexOf(weekday)));
}

export function describeWeekend(weekend: string[]): string {
  const names = WEEKDAYS.filter((weekday) => weekend.includes(weekday)).map(formatWeekday);
  return names.length > 0 ? `Weekend: ${names.join(', ')}` : 'No weekend';
}

/** Returns a day's index in `WEEKDAYS`. */
export function weekdayOf(day: string): number {
  return (new Date(day).getUTCDay() + 6) % 7;
}

export function addDays(day: string, count: number): string {
  return dayAt(Date.parse(day) + count * 86_400_000);
}

/** Returns the days of a month, where January is 0. */
export function daysOfMonth(year: number, month: number): string[] {
  const length = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Array.from({ length }, (_, index) => dayAt(Date.UTC(year, month, index + 1)));
}

/** Returns the day that it is in the browser's zone. */
export function today(): string {
  const now = new Date();
  return dayAt(Date.UTC(now.getFullYear(), now.getMonth(), now.getDate()));
}

function dayAt(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}
