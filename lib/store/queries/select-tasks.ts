import { type Draft, type Task, UNREAD_PAYLOAD } from '../../task/task.js';
import { readTask, TASK_WITHOUT_PAYLOAD } from '../columns.js';
import { queryColumn, type Row } from '../connection.js';
import { raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import type { IndexName } from '../tables.js';
import { loadCalendars } from './calendar-versions.js';

type Index = IndexName | 'primary';

// Each condition repeats the WHERE of a partial index, or the planner could not use that index.

/** The condition for declared jobs. */
export const IS_DECLARED = raw("t.kind <> 'stored' AND t.kind = 'declared'");

/** The condition for function tasks. */
export const IS_FUNCTION = raw("t.kind <> 'stored' AND t.kind = 'function'");

/** The condition for one-offs that failed for good. */
export const HAS_FAILED = raw("t.failures > 0 AND t.ended = 'failed'");

/** The condition for paused tasks. */
export const IS_PAUSED = raw('t.override IS NOT NULL AND t.paused = 1 AND t.ended IS NULL');

/** The condition for claimed rows. */
export const IS_CLAIMED = raw('t.lease_until IS NOT NULL');

/** The FROM and WHERE of a namespace's task rows, under the alias `t`. Further conditions follow with AND. */
export function fromTasks({ tables, dialect, namespace }: Store, index: Index): Sql {
  return sql`FROM ${tables.task} t ${dialect.using(tables, index)} WHERE t.namespace = ${namespace}`;
}

/** Converts a row that was selected with or without its payload. Only a stored task can have one. */
export function taskOf(row: Row): Task {
  const task: Draft = readTask(row);
  if (row.payload === undefined && task.kind === 'stored') task.payload = UNREAD_PAYLOAD;
  return task;
}

/** Runs a SELECT of task rows. */
export async function queryTasks<Found = Task>(store: Store, select: Sql): Promise<Found[]> {
  const tasks = (await store.connection.query(select)).rows.map(taskOf);
  await loadCalendars(store, tasks);
  return tasks as Found[];
}

/** Reads tasks without their payloads. `rest` is a condition, with any order and limit. */
export function selectTasks(store: Store, index: Index, rest: Sql): Promise<Task[]> {
  const select = sql`SELECT ${TASK_WITHOUT_PAYLOAD} ${fromTasks(store, index)} AND ${rest}`;
  return queryTasks(store, select);
}

/** Like `selectTasks`, but reads only the names. */
export function selectNames(store: Store, index: Index, rest: Sql): Promise<string[]> {
  return queryColumn(store.connection, sql`SELECT t.name ${fromTasks(store, index)} AND ${rest}`);
}
