import { createHash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { readCalendarRows } from '../store/queries/calendar-rows.js';
import { changeCalendar, readCurrentVersions } from '../store/queries/calendar-versions.js';
import type { Store } from '../store/store.js';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  applyAllRows,
  applyRows,
  groupRows,
  isSameOverrides,
} from '../task/calendars/operator-rows.js';
import {
  type CalendarSides,
  type CalendarVersion,
  isDefined,
  sizeOf,
} from '../task/calendars/version.js';
import { rulesOf } from '../task/schedule/rules.js';
import type { When } from '../task/schedule/schedule.js';
import type { Calendar } from '../time/calendar.js';
import { checkCalendarSize } from '../time/calendar-definition.js';

/** The current versions of some calendars, by name. */
export type Versions = ReadonlyMap<string, CalendarVersion>;

/** Stores and finds the versions of calendars. Emits `changed` when this node has stored one. */
export class Calendars extends EventEmitter<{ changed: [] }> {
  /** Replaces the app's side of a calendar. */
  async set(store: Store, name: string, app: Calendar): Promise<void> {
    await this.update(store, name, (present) => ({ ...present, app }));
  }

  /**
   * Stores the module's `calendars`, each unless the code had the same one at the last boot. A restart
   * therefore does not undo `setCalendar`.
   */
  async setFromCode(store: Store, calendars: ReadonlyMap<string, Calendar>): Promise<void> {
    if (calendars.size === 0) return;
    const current = await readCurrentVersions(store);
    for (const [name, app] of calendars) {
      const codeHash = createHash('sha256').update(JSON.stringify(app)).digest('base64');
      if (current.get(name)?.codeHash === codeHash) continue;
      await this.update(store, name, (present) =>
        present.codeHash === codeHash ? present : { ...present, app, codeHash },
      );
    }
  }

  /** Stores a new version of a calendar if its rows have changed. They may have done so as early as `since`. */
  storeRows(store: Store, name: string, since?: number): Promise<CalendarVersion> {
    return this.update(store, name, (present) => present, since);
  }

  /** Reads the calendars that some schedules name. If one is unknown, returns all, for the error to list. */
  async findFor(store: Store, schedules: Iterable<When | undefined>): Promise<Versions> {
    const names = new Set([...schedules].flatMap((when) => (when && rulesOf(when).calendar) ?? []));
    if (names.size === 0) return new Map();
    const [only] = names.size === 1 ? names : [];
    const named = await readDefined(store, only);
    if ([...names].every((name) => named.has(name))) return named;
    // An operator may have made the calendar since the nodes last read the table.
    const all = await readDefined(store);
    const states = applyAllRows(await readCalendarRows(store), all);
    for (const name of names) {
      if (all.has(name) || !states.get(name)?.overrides.length) continue;
      all.set(name, await this.storeRows(store, name));
    }
    return all;
  }

  /** Changes the app's side, puts the table's present rows on top, and stores the result if it is new. */
  private async update(
    outer: Store,
    name: string,
    change: (present: CalendarSides) => CalendarSides,
    since?: number,
  ): Promise<CalendarVersion> {
    let hasChanged = false;
    const decide = async (
      present: CalendarVersion,
      store: Store,
    ): Promise<CalendarSides | undefined> => {
      const sides = change(present);
      // A caller's snapshot may lack a holiday that the stored version has already.
      const fresh = store.dialect.locksGaps ? (store.outside ?? store) : store;
      const all = new Map<string, CalendarSides>(await readCurrentVersions(fresh)).set(name, sides);
      const next = applyRows(sides, groupRows(await readCalendarRows(fresh), all).get(name) ?? []);
      checking(`Calendar ${show(name)}`, () => checkCalendarSize(sizeOf(next)));
      hasChanged =
        next.codeHash !== present.codeHash ||
        JSON.stringify(next.app) !== JSON.stringify(present.app) ||
        !isSameOverrides(next.overrides, present.overrides);
      return hasChanged ? next : undefined;
    };
    const version = await changeCalendar(outer, name, decide, since);
    if (hasChanged) this.emit('changed');
    return version;
  }
}

/** A caller's snapshot may be older than a calendar, and only the caller sees one that it has just set. */
async function readDefined(store: Store, name?: string): Promise<Map<string, CalendarVersion>> {
  const versions = await readCurrentVersions(store, name);
  const committed = store.outside ? await readCurrentVersions(store.outside, name) : [];
  return new Map([...committed, ...versions].filter(([, version]) => isDefined(version)));
}
