import type { CalendarDefinition } from 'nestjs-distributed-schedule';

/** Korea's holidays that have a fixed date, and the last day of the year, when the office is closed too. */
const HOLIDAYS = ['01-01', '03-01', '05-05', '06-06', '08-15', '10-03', '10-09', '12-25', '12-31'];
const YEARS = 10;

/**
 * The days on which the shop's office works. Health reports a calendar that has run out, so each boot
 * lists the coming years. Operators add the lunar holidays to the table `scheduler_calendar`.
 */
export function calendars(today: Date = new Date()): Record<string, CalendarDefinition> {
  const years = Array.from({ length: YEARS }, (_, index) => today.getUTCFullYear() + index);
  const holidays = years.flatMap((year) => HOLIDAYS.map((day) => `${year}-${day}`));
  return { office: { weekend: ['SAT', 'SUN'], holidays } };
}
