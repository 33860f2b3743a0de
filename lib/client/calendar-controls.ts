import type { Runtime } from '../runtime/runtime.js';
import { readCalendarRows, replaceCalendarRows } from '../store/queries/calendar-rows.js';
import { readCurrentVersions } from '../store/queries/calendar-versions.js';
import { inTransaction } from '../store/store.js';
import { checking, orElse } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkBoolean } from '../support/validation.js';
import { applyAllRows, applyRows, groupRows } from '../task/calendars/operator-rows.js';
import { isDefined, NO_SIDES, sizeOf } from '../task/calendars/version.js';
import { type CalendarInfo, calendarInfoOf } from '../task/calendars/views.js';
import {
  type CalendarDefinition,
  checkCalendarSize,
  parseCalendar,
  parseCalendarName,
} from '../time/calendar-definition.js';
import { parseDay } from '../time/date-time.js';
import { formatDay } from '../time/days.js';

/** Reads and changes calendars, for the app and for operators. */
export class CalendarControls {
  constructor(private readonly parts: Pick<Runtime, 'database' | 'calendars'>) {}

  /** Creates a calendar, or replaces the app's side of it. */
  async set(given: string, definition: CalendarDefinition): Promise<void> {
    const { database, calendars } = this.parts;
    const name = checkingCalendar(given, () => parseCalendarName(given));
    const calendar = checkingCalendar(given, () => parseCalendar(definition));
    await calendars.set(database.targetOf().store, name, calendar);
  }

  async get(given: string): Promise<CalendarInfo | null> {
    const name = checkingCalendar(given, () => parseCalendarName(given));
    return (await this.list(name))[0] ?? null;
  }

  /** Lists the calendars in the order of their names, with the rows that the calendar table has now. */
  async list(only?: string): Promise<CalendarInfo[]> {
    const { reads } = this.parts.database;
    const states = applyAllRows(await readCalendarRows(reads), await readCurrentVersions(reads));
    return [...states]
      .filter(
        ([name, state]) => (only ?? name) === name && (isDefined(state) || state.errors.length > 0),
      )
      .map(([name, state]) => calendarInfoOf(name, state));
  }

  /**
   * Writes the operators' rows for some days: whether each is worked, or null to remove its row. Returns
   * false if there is no such calendar.
   */
  async setDays(given: string, changes: Record<string, boolean | null>): Promise<boolean> {
    const { database, calendars } = this.parts;
    const name = checkingCalendar(given, () => parseCalendarName(given));
    const days = checkingCalendar(given, () => parseDays(changes));
    const { store: outer } = database.targetOf();
    const exists = await inTransaction(outer, async (store) => {
      const versions = await readCurrentVersions(store);
      const rows = groupRows(await readCalendarRows(store), versions).get(name) ?? [];
      if (!versions.has(name) && rows.length === 0) return false;
      const removed = rows.filter(({ day }) => days.has(orElse(() => parseDay(day, 'day'), NaN)));
      const set = [...days].filter((entry): entry is [number, boolean] => entry[1] !== null);
      const { app, overrides } = applyRows(versions.get(name) ?? NO_SIDES, rows);
      const kept = overrides.filter(([day]) => !days.has(day));
      checkingCalendar(name, () =>
        checkCalendarSize(sizeOf({ app, overrides: [...kept, ...set] })),
      );
      const added = set.map(([day, working]) => ({ calendar: name, day: formatDay(day), working }));
      await replaceCalendarRows(store, removed, added);
      return true;
    });
    if (exists) await calendars.storeRows(outer, name);
    return exists;
  }
}

function parseDays(changes: unknown): Map<number, boolean | null> {
  if (Object.prototype.toString.call(changes) !== '[object Object]') {
    throw new Error(
      `the days must be an object with true, false or null for each, got ${show(changes)}`,
    );
  }
  const days = new Map<number, boolean | null>();
  for (const [text, working] of Object.entries(changes as object)) {
    const day = parseDay(text, 'day');
    if (days.has(day)) throw new Error(`the day ${formatDay(day)} is given twice`);
    days.set(day, working === null ? null : checkBoolean(working, `the value for ${show(text)}`));
  }
  return days;
}

function checkingCalendar<T>(name: unknown, check: () => T): T {
  return checking(() => `Calendar ${show(name)}`, check);
}
