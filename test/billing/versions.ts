import { mergeSides } from '../../lib/task/calendars/version.js';
import { parseCalendar } from '../../lib/time/calendar-definition.js';

/** The current versions, as the pure decisions take them, with this one for the calendar `c`. */
export function versionsOf(definition, id) {
  const sides = { app: parseCalendar(definition), overrides: [] };
  return new Map([['c', { ...sides, id: String(id), name: 'c', calendar: mergeSides(sides) }]]);
}
