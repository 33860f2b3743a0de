import { NotFoundException } from '@nestjs/common';
import { checking } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkKeys } from '../../support/validation.js';
import type { CalendarInfo } from '../../task/calendars/views.js';
import { json } from '../http/reply.js';
import { exactName, required } from './parameters.js';
import { route, type Route } from './route.js';
import type { CalendarSummary } from './views.js';

type Days = Record<string, boolean | null>;

const LOGGED_DAYS = 20;
// A calendar's name is any text, and only the query carries every text through clients and proxies.
const NAME = { name: required(exactName("The calendar's name.")) };
const NOT_FOUND: Route['responses'] = { 404: ['No calendar has this name.'] };

/** The routes that read calendars, and edit the operators' days in them. */
export const calendarRoutes: Route[] = [
  route('GET', '-/calendars', {
    id: 'listCalendars',
    summary: 'List the calendars, by name',
    responses: { 200: ['The calendars, with counts in place of their days.', 'CalendarList'] },
    handle: async ({ engine }) => json({ items: (await engine.calendars.list()).map(summarize) }),
  }),
  route('GET', '-/calendar', {
    id: 'getCalendar',
    summary: 'Get a calendar, with its days',
    query: NAME,
    responses: { 200: ['The calendar.', 'Calendar'], ...NOT_FOUND },
    async handle({ engine, name }) {
      const calendar = await engine.calendars.get(name);
      if (!calendar) throw notFound(name);
      return json(calendar);
    },
  }),
  route('PUT', '-/calendar', {
    id: 'updateCalendar',
    summary:
      "Change the operators' days in a calendar; a tick that moves into the past runs at once",
    query: NAME,
    body: 'CalendarUpdate',
    responses: { 200: ['The calendar as it is now.', 'UpdatedCalendar'], ...NOT_FOUND },
    async handle({ engine, name, body, log }) {
      const days = checking(`Calendar ${show(name)}`, () => parseUpdate(body));
      if (!(await engine.calendars.setDays(name, days))) throw notFound(name);
      log(`Changed the calendar ${show(name)}: ${describeDays(days)}`);
      return json(await engine.calendars.get(name));
    },
  }),
];

function notFound(name: string): Error {
  return new NotFoundException(`No calendar is named ${show(name)}`);
}

function summarize(calendar: CalendarInfo): CalendarSummary {
  const { name, weekend, holidays, workdays, overrides, errors } = calendar;
  return {
    name,
    weekend,
    lastHoliday: holidays.at(-1) ?? null,
    counts: {
      holidays: holidays.length,
      workdays: workdays.length,
      overrides: overrides.length,
      errors: errors.length,
    },
  };
}

/** Checks the body's shape. `setDays` checks each day and its value. */
function parseUpdate(body: unknown): Days {
  const { days } = checkKeys(body, ['days'], 'the body');
  const isObject = typeof days === 'object' && days !== null && !Array.isArray(days);
  if (isObject && Object.keys(days).length > 0) return days as Days;
  throw new Error(`days must be like { "2030-01-31": false }, got ${show(days)}`);
}

function describeDays(days: Days): string {
  const entries = Object.entries(days);
  const logged = entries.slice(0, LOGGED_DAYS).map(([day, working]) => {
    if (working === null) return `${show(day)} is reset`;
    return `${show(day)} is a ${working ? 'working day' : 'holiday'}`;
  });
  if (entries.length > LOGGED_DAYS) logged.push(`and ${entries.length - LOGGED_DAYS} more`);
  return logged.join(', ');
}
