import { newColumn, newIndex, newTable, type Step } from './step.js';

/** Adds the two tables of calendars, and what a task needs to follow one and to be backfilled. */
export const calendarsAndBackfill: Step = {
  number: 3,
  name: 'AddCalendarsAndBackfill',
  additions: (target) => {
    const { string, longText } = target.product;
    const { task, calendar, calendarVersion } = target.tables;
    // `day` is text, because a `date` column would accept 03/04/2027 and guess which is the month.
    const days = `
      namespace ${string(100)} NOT NULL DEFAULT 'default',
      calendar ${string(255)} NOT NULL,
      day ${string(64)} NOT NULL,
      working boolean NOT NULL DEFAULT false,
      PRIMARY KEY (namespace, calendar, day)`;
    const versions = `
      namespace ${string(100)} NOT NULL,
      name ${string(255)} NOT NULL,
      slot ${string(32)} NOT NULL,
      id ${string(32)} NOT NULL,
      stored_at bigint NOT NULL,
      outdated_at bigint,
      details ${longText} NOT NULL,
      PRIMARY KEY (namespace, slot, name)`;
    return [
      newTable(target, calendar, days),
      newTable(target, calendarVersion, versions),
      newColumn(target, task, 'backfill', longText),
      newColumn(target, task, 'calendar_key', string(32)),
      newIndex(target, task, 'task_calendar', {
        columns: 'namespace, calendar_key, name',
        where: 'calendar_key IS NOT NULL',
      }),
    ];
  },
};
