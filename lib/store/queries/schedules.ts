import type { ScheduleRow } from '../../task/edit/override.js';
import type { Task } from '../../task/task.js';
import { nameBatches } from '../batches.js';
import { TASK_WITHOUT_PAYLOAD } from '../columns.js';
import type { Row } from '../connection.js';
import { NOTHING, raw, sql, type Sql } from '../sql.js';
import { snapshotsOf, type Store } from '../store.js';
import { loadCalendars } from './calendar-versions.js';
import { fromTasks, IS_DECLARED, taskOf } from './select-tasks.js';
import { readTasks } from './tasks.js';

/** The schedule table, and the tasks that the reconciler checks, as of one moment. */
export interface ReconcileSnapshot {
  readonly rows: Map<string, ScheduleRow>;
  /** Jobs, tasks that have or had a schedule row, and the tasks in `alsoNamed`, all without payloads. */
  readonly tasks: Map<string, Task>;
  /** Whether any calendar is stored, or has a row. */
  readonly hasCalendars: boolean;
}

const COLUMNS = raw('s.name AS row_name, s.cron_expression, s.time_zone, s.enabled');

/** Reads all that the reconciler needs in one statement, unless `alsoNamed` is too long for one. */
export async function readReconcileSnapshot(
  store: Store,
  alsoNamed: readonly string[],
): Promise<ReconcileSnapshot> {
  const { tables, dialect, namespace } = store;
  const [listed = []] = nameBatches(store, alsoNamed);
  const named =
    listed.length === 0
      ? NOTHING
      : sql`UNION SELECT t.name ${fromTasks(store, 'primary')} AND t.name ${dialect.oneOf(listed)}`;
  const hasRows = (table: Sql): Sql =>
    sql`EXISTS (SELECT 1 FROM ${table} c WHERE c.namespace = ${namespace})`;
  // No task has an empty name, so that name says that there are calendars, at the cost of no statement.
  const { rows } = await store.connection.query(sql`
    SELECT ${TASK_WITHOUT_PAYLOAD}, ${COLUMNS}, watched.name AS watched_name
    FROM (
      SELECT s.name FROM ${tables.schedule} s WHERE s.namespace = ${namespace}
      UNION SELECT t.name ${fromTasks(store, 'task_kind')} AND ${IS_DECLARED}
      UNION SELECT t.name ${fromTasks(store, 'task_override')} AND t.override IS NOT NULL
      UNION SELECT '' FROM ${tables.version} v WHERE ${hasRows(tables.calendarVersion)} OR ${hasRows(tables.calendar)}
      ${named}
    ) watched
    ${joinWatched(store, tables.task, raw('t'))} ${joinWatched(store, tables.schedule, raw('s'))}`);
  const tasks = rows.filter((row) => row.name !== null).map(taskOf);
  await loadCalendars(store, tasks);
  const rest = await readTasks(store, alsoNamed.slice(listed.length));
  return {
    rows: byName(rows.filter((row) => row.row_name !== null)),
    tasks: new Map([...rest.tasks, ...tasks.map((task) => [task.name, task] as const)]),
    hasCalendars: rows.some((row) => row.watched_name === ''),
  };
}

/** Reads rows of the schedule table by name. */
export async function readScheduleRows(
  store: Store,
  names: readonly string[],
): Promise<Map<string, ScheduleRow>> {
  const found: Row[] = [];
  for (const batch of nameBatches(store, names)) {
    const { rows } = await store.connection.query(sql`
      SELECT ${COLUMNS} FROM ${store.tables.schedule} s
      WHERE s.namespace = ${store.namespace} AND s.name ${store.dialect.oneOf(batch)}`);
    found.push(...rows);
  }
  return byName(found);
}

/**
 * Locks and reads a task's row in the schedule table, and waits for anyone who is editing it. A missing
 * row cannot be locked, so this adds one that overrides nothing.
 */
export async function lockScheduleRow(
  store: Store,
  name: string,
): Promise<ScheduleRow | undefined> {
  const { connection, dialect, tables, namespace } = store;
  await connection.query(sql`
    INSERT INTO ${tables.schedule} (namespace, name, enabled) VALUES (${namespace}, ${name}, true)
    ${dialect.upsert('namespace, name', ['name'])}`);
  // On InnoDB, only a locking read sees past the snapshot of a caller's transaction.
  const { rows } = await connection.query(sql`
    SELECT t.name AS row_name, t.cron_expression, t.time_zone, t.enabled FROM ${tables.schedule} t
    WHERE t.namespace = ${namespace} AND t.name = ${name} ${dialect.lock('wait')}`);
  return byName(rows).get(name);
}

/** Adds or overwrites a row of the schedule table. */
export async function writeScheduleRow(store: Store, row: ScheduleRow): Promise<void> {
  await store.connection.query(sql`
    INSERT INTO ${store.tables.schedule} (namespace, name, cron_expression, time_zone, enabled)
    VALUES (${store.namespace}, ${row.name}, ${row.cronExpression}, ${row.timeZone},
      ${raw(row.enabled ? 'true' : 'false')})
    ${store.dialect.upsert('namespace, name', ['cron_expression', 'time_zone', 'enabled'])}`);
}

/** Removes the named rows from the schedule table, if they exist. */
export async function deleteScheduleRows(store: Store, names: readonly string[]): Promise<void> {
  // Under MySQL's REPEATABLE READ, deleting a missing row locks the gap, which blocks inserts.
  const present = new Set<string>();
  for (const view of snapshotsOf(store)) {
    for (const name of (await readScheduleRows(view, names)).keys()) present.add(name);
  }
  for (const name of present) {
    await store.connection.query(sql`
      DELETE FROM ${store.tables.schedule} WHERE namespace = ${store.namespace} AND name = ${name}`);
  }
}

function joinWatched({ tables, dialect, namespace }: Store, table: Sql, alias: Sql): Sql {
  const key = sql`${alias}.namespace = ${namespace} AND ${alias}.name = watched.name`;
  const hint = table === tables.task ? dialect.using(tables, 'primary') : NOTHING;
  return (
    dialect.joinByKey?.(table, alias, key) ?? sql`LEFT JOIN ${table} ${alias} ${hint} ON ${key}`
  );
}

function byName(rows: readonly Row[]): Map<string, ScheduleRow> {
  const parsed = rows.map((row) => ({
    name: row.row_name as string,
    cronExpression: row.cron_expression as string | null,
    timeZone: row.time_zone as string | null,
    // SQLite stores whatever an operator typed, so each spelling of false counts.
    enabled: !/^\s*(0|f|false|n|no|off)\s*$/i.test(String(row.enabled)),
  }));
  return new Map(parsed.map((row) => [row.name, row]));
}
