import { type KeyInUse, readKeysInUse } from '../store/queries/calendar-keys.js';
import { readCalendarRows } from '../store/queries/calendar-rows.js';
import { readCurrentVersions } from '../store/queries/calendar-versions.js';
import type { Store } from '../store/store.js';
import { show } from '../support/show.js';
import { parseCalendarKey } from '../task/calendar-key.js';
import { applyAllRows } from '../task/calendars/operator-rows.js';
import type { CalendarVersion } from '../task/calendars/version.js';
import type { TaskProblem } from '../task/views.js';
import { yearOf } from '../time/days.js';

/** Finds the calendars that have run out, leave a task no tick, or have invalid rows. Each gets one problem. */
export async function findCalendarProblems(store: Store): Promise<TaskProblem[]> {
  const versions = await readCurrentVersions(store);
  const states = applyAllRows(await readCalendarRows(store), versions);
  const keys = await readKeysInUse(
    store,
    [...versions.values()].map(({ id }) => id),
  );
  return [...states].flatMap(([name, { errors }]) => {
    const version = versions.get(name);
    const sentences = [
      ...(version ? problemsInUse(version, keys) : []),
      ...errors
        .slice(0, 1)
        .map((error) => `It has an invalid row in the calendar table: ${error}.`),
    ];
    if (sentences.length === 0) return [];
    return {
      name,
      kind: null,
      problem: 'calendar',
      message: `Calendar ${show(name)}: ${sentences.join(' ')}`,
    };
  });
}

function problemsInUse({ id, calendar }: CalendarVersion, keys: readonly KeyInUse[]): string[] {
  const uses = keys
    .filter(({ key }) => key.startsWith(id))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ key, task }) => ({ task, year: parseCalendarKey(key).year }));
  if (uses.length === 0) return [];
  const years = new Set(calendar.holidays.map(yearOf));
  const runOut = uses.find(
    ({ year }) => typeof year === 'number' && years.size > 0 && !years.has(year),
  );
  const blocked = uses.find(({ year }) => year === 'never');
  return [
    ...(runOut
      ? [`It has no holidays in ${runOut.year}, the year of the next tick of ${show(runOut.task)}.`]
      : []),
    ...(blocked ? [`It leaves ${show(blocked.task)} no day to tick on.`] : []),
  ];
}
