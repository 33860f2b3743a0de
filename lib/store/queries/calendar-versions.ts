// Each calendar has one current version. A version that was replaced stays until no task names it.
import { memoizeByObject } from '../../support/memoize.js';
import {
  type CalendarSides,
  type CalendarVersion,
  mergeSides,
  NO_SIDES,
} from '../../task/calendars/version.js';
import { rulesOf, withVersion } from '../../task/schedule/rules.js';
import type { Draft, Task } from '../../task/task.js';
import { batches, bytesOfValues, roomInStatement } from '../batches.js';
import type { Row } from '../connection.js';
import { NOTHING, sql, type Sql } from '../sql.js';
import { inTransaction, newToken, snapshotsOf, type Store } from '../store.js';
import type { Tables } from '../tables.js';

/** A version that another has replaced. */
export interface ReplacedVersion {
  readonly id: string;
  readonly replacedAt: number;
  /** The earliest time at which the change that replaced it may have been made. */
  readonly outdatedAt: number;
}

/** The `slot` of the current version. A replaced version's slot is its id. */
const CURRENT = '';
/** A version may take 300 kB. */
const VERSIONS_READ_AT_ONCE = 20;

// A version never changes, so a node reads each one once. All stores of a node share their `tables`.
const cacheOf = memoizeByObject((_tables: Tables) => new Map<string, CalendarVersion>());

/** Reads the current version of one calendar, or of all, by name. */
export async function readCurrentVersions(
  store: Store,
  name?: string,
): Promise<Map<string, CalendarVersion>> {
  const named = name === undefined ? NOTHING : sql`AND t.name = ${name}`;
  const { rows } = await store.connection.query(
    sql`SELECT t.id ${fromVersions(store)} AND t.slot = ${CURRENT} ${named}`,
  );
  const versions = await readVersions(
    store,
    rows.map(({ id }) => id as string),
  );
  return new Map([...versions.values()].map((version) => [version.name, version]));
}

/** Reads all current versions by name, and lists the replaced ones. */
export async function readAllVersions(
  store: Store,
): Promise<{ current: Map<string, CalendarVersion>; replaced: ReplacedVersion[] }> {
  const { rows } = await store.connection.query(
    sql`SELECT t.id, t.slot, t.stored_at, t.outdated_at ${fromVersions(store)}`,
  );
  const currentIds = new Set(
    rows.flatMap(({ id, slot }) => (slot === CURRENT ? (id as string) : [])),
  );
  const cache = cacheOf(store.tables);
  for (const id of cache.keys()) if (!currentIds.has(id)) cache.delete(id);
  const versions = await readVersions(store, [...currentIds]);
  return {
    current: new Map([...versions.values()].map((version) => [version.name, version])),
    replaced: rows
      .filter(({ slot }) => slot !== CURRENT)
      .map((row) => ({
        id: row.id as string,
        replacedAt: Number(row.stored_at),
        outdatedAt: Number(row.outdated_at ?? row.stored_at),
      })),
  };
}

/** Puts into the schedule of each task, which was just read, the version of the calendar that its row names. */
export async function loadCalendars(store: Store, tasks: Iterable<Task>): Promise<void> {
  const following: Draft[] = [];
  for (const task of tasks) if (rulesOf(task.schedule).calendar !== undefined) following.push(task);
  if (following.length === 0) return;
  const versions = await readVersions(
    store,
    following.flatMap(({ calendarId }) => calendarId ?? []),
  );
  let current: Map<string, CalendarVersion> | undefined;
  for (const task of following) {
    // A version is gone only if someone has deleted it by hand. The next best is the current one.
    const version =
      versions.get(task.calendarId ?? '') ??
      (current ??= await readCurrentVersions(store)).get(rulesOf(task.schedule).calendar!);
    if (version) task.schedule = withVersion(task.schedule, version);
  }
}

/**
 * Locks a calendar, and stores what `change` returns as its new version, unless that is undefined.
 * `outdatedAt` is given for a change that was made earlier than now.
 */
export function changeCalendar(
  outer: Store,
  name: string,
  change: (present: CalendarVersion, store: Store) => Promise<CalendarSides | undefined>,
  outdatedAt: number | null = null,
): Promise<CalendarVersion> {
  return inTransaction(outer, async (store) => {
    const { connection, dialect, tables, namespace } = store;
    const isCurrent = sql`namespace = ${namespace} AND slot = ${CURRENT} AND name = ${name}`;
    const insert = (slot: string, id: string, details: string): Sql => sql`
      INSERT INTO ${tables.calendarVersion} (namespace, name, slot, id, stored_at, outdated_at, details)
      VALUES (${namespace}, ${name}, ${slot}, ${id}, ${store.now()},
        ${slot === CURRENT ? null : outdatedAt}, ${details})`;
    // The upsert makes a row to lock, so that two nodes cannot both store a first version.
    const blankId = newToken();
    await connection.query(sql`${insert(CURRENT, blankId, JSON.stringify(NO_SIDES))}
      ${dialect.upsert('namespace, slot, name', ['slot'])}`);
    const { rows } = await connection.query(sql`
      SELECT t.id, t.name, t.details FROM ${tables.calendarVersion} t WHERE ${isCurrent} ${dialect.lock('wait')}`);
    const present = versionOf(rows[0]!);
    const sides = await change(present, store);
    if (sides === undefined) return present;

    const { app, codeHash, overrides } = sides;
    const [id, details] = [newToken(), JSON.stringify({ app, codeHash, overrides })];
    if (bytesOfValues([details]) > roomInStatement(store)) {
      throw new Error(
        `the calendar is too large for the server's max_allowed_packet of ${store.maxStatementBytes}`,
      );
    }
    if (present.id !== blankId)
      await connection.query(insert(present.id, present.id, rows[0]!.details as string));
    await connection.query(sql`
      UPDATE ${tables.calendarVersion} SET id = ${id}, stored_at = ${store.now()}, details = ${details}
      WHERE ${isCurrent}`);
    return versionOf({ id, name, details });
  });
}

/** Removes a version that was replaced. */
export async function deleteVersion(store: Store, id: string): Promise<void> {
  await store.connection.query(sql`
    DELETE FROM ${store.tables.calendarVersion} WHERE namespace = ${store.namespace} AND slot = ${id}`);
}

async function readVersions(
  store: Store,
  ids: readonly string[],
): Promise<Map<string, CalendarVersion>> {
  const cache = cacheOf(store.tables);
  const found = new Map<string, CalendarVersion>();
  for (const id of ids) if (cache.has(id)) found.set(id, cache.get(id)!);
  // A caller's snapshot may be older than a row that it has locked.
  for (const view of snapshotsOf(store)) {
    const missing = [...new Set(ids)].filter((id) => !found.has(id));
    for (const batch of batches(missing, VERSIONS_READ_AT_ONCE)) {
      const { rows } = await view.connection.query(sql`
        SELECT t.id, t.name, t.details ${fromVersions(store)} AND t.id ${store.dialect.oneOf(batch)}`);
      for (const version of rows.map(versionOf)) {
        found.set(version.id, version);
        cache.set(version.id, version);
      }
    }
  }
  return found;
}

function fromVersions({ tables, namespace }: Store): Sql {
  return sql`FROM ${tables.calendarVersion} t WHERE t.namespace = ${namespace}`;
}

function versionOf(row: Row): CalendarVersion {
  const sides = JSON.parse(row.details as string) as CalendarSides;
  return { ...sides, id: row.id as string, name: row.name as string, calendar: mergeSides(sides) };
}
