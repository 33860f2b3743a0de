import type { Edit } from '../runtime/editor.js';
import type { Versions } from '../runtime/calendars.js';
import type { Runtime } from '../runtime/runtime.js';
import { readKeysInUse, readNamesWithKey } from '../store/queries/calendar-keys.js';
import { readCalendarRows } from '../store/queries/calendar-rows.js';
import {
  deleteVersion,
  readAllVersions,
  readCurrentVersions,
} from '../store/queries/calendar-versions.js';
import { LONGEST_LOCK_PAUSE_MS } from '../support/backoff.js';
import { Routine } from '../support/routine.js';
import { show } from '../support/show.js';
import { parseCalendarKey } from '../task/calendar-key.js';
import { applyAllRows, isSameOverrides } from '../task/calendars/operator-rows.js';
import { followCalendar } from '../task/edit/follow-calendar.js';

// Computing a batch blocks the event loop, and its rows cannot be claimed until it commits.
const TASKS_PER_TRANSACTION = 100;

// A caller's open transaction may still commit a task with a version that has been replaced since.
const REPLACED_KEPT_FOR_MS = 24 * 3_600_000;

/** For the id of each replaced version, its `outdatedAt`. */
type OutdatedAt = ReadonlyMap<string | null, number>;

type SyncParts = Pick<Runtime, 'store' | 'clock' | 'catalog' | 'calendars' | 'editor' | 'reporter'>;

/**
 * Stores what operators write to the calendar table as new versions, and moves the tasks that still
 * follow an older version. It is apart from the reconciler, which a long move must not hold up.
 */
export class CalendarSync {
  readonly routine: Routine;
  /** The tasks that the last round could not move, because other transactions had locked them. */
  private left: readonly string[] = [];
  /** When this node last found the calendar table stored. A row has no time of its own. */
  private checkedAt = 0;

  constructor(private readonly parts: SyncParts) {
    this.routine = new Routine(() => this.round(), parts.reporter.unexpected);
  }

  /** A node that is leaving waits for no row, as the other nodes move the rest. */
  get locked(): readonly string[] {
    return this.routine.isStopped ? [] : this.left;
  }

  private async round(): Promise<void> {
    const { store, clock, catalog } = this.parts;
    let { current, replaced } = await readAllVersions(store);
    if (await this.storeRows(current)) ({ current, replaced } = await readAllVersions(store));
    for (const job of catalog.jobs.values()) job.followCalendar(current);

    const keys = await readKeysInUse(
      store,
      replaced.map(({ id }) => id),
    );
    const locked: string[] = [];
    const outdatedAt = new Map(replaced.map((version) => [version.id, version.outdatedAt]));
    for (const { key } of keys) await this.moveTasks(key, outdatedAt, locked);
    this.left = locked;
    if (locked.length > 0) this.routine.retry(LONGEST_LOCK_PAUSE_MS);

    const inUse = new Set(keys.map(({ key }) => parseCalendarKey(key).id));
    for (const { id, replacedAt } of replaced) {
      if (!inUse.has(id) && replacedAt < clock.earliest() - REPLACED_KEPT_FOR_MS)
        await deleteVersion(store, id);
    }
  }

  /** Stores a version of each calendar whose rows have changed, and returns whether there was one. */
  private async storeRows(current: Versions): Promise<boolean> {
    const { store, clock, calendars, reporter } = this.parts;
    const readAt = clock.earliest();
    let hasChanged = false;
    for (const [name, { overrides, errors }] of applyAllRows(
      await readCalendarRows(store),
      current,
    )) {
      for (const error of errors) {
        reporter.warnOnce(
          `Calendar ${show(name)} has an invalid row in the calendar table: ${error}`,
        );
      }
      if (isSameOverrides(overrides, current.get(name)?.overrides ?? [])) continue;
      // One calendar that cannot be stored must not keep the others from their changes.
      await calendars.storeRows(store, name, this.checkedAt).catch(reporter.unexpected);
      hasChanged = true;
    }
    if (!hasChanged) this.checkedAt = readAt;
    return hasChanged;
  }

  private async moveTasks(key: string, outdatedAt: OutdatedAt, locked: string[]): Promise<void> {
    const { store, editor } = this.parts;
    let names: string[] = [];
    do {
      names = await readNamesWithKey(store, key, names.at(-1) ?? '', TASKS_PER_TRANSACTION);
      if (names.length === 0 || this.routine.isStopped) return;
      const moved = await editor.edit(store, names, (edit) => this.move(edit, outdatedAt), 'skip');
      locked.push(...names.filter((name) => !moved.has(name)));
    } while (names.length === TASKS_PER_TRANSACTION);
  }

  /** Returns the rows that it had locked. */
  private async move(edit: Edit, outdatedAt: OutdatedAt): Promise<Edit['tasks']> {
    // The versions are read after the rows, so that no row is moved back to an older one.
    const versions = await readCurrentVersions(edit.store);
    for (const task of edit.tasks.values()) {
      try {
        const changedAt = outdatedAt.get(task.calendarId);
        edit.write(task, followCalendar(task, versions, edit.contextOf(task), changedAt));
      } catch (error) {
        // A row that this node cannot read, as for a zone that it lacks, must not hold up the others.
        this.parts.reporter.unexpected(error);
      }
    }
    return edit.tasks;
  }
}
