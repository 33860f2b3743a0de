import type { Task } from '../../task/task.js';
import { readTask, TASK_WITHOUT_PAYLOAD } from '../columns.js';
import { join, raw, sql, type Sql } from '../sql.js';
import type { Store } from '../store.js';
import type { IndexName } from '../tables.js';

// Each condition repeats the WHERE of a partial index, or the planner could not use that index.

/** The condition for declared jobs. */
export const IS_DECLARED = raw("t.kind <> 'stored' AND t.kind = 'declared'");

/** The condition for one-offs that failed for good. */
export const HAS_FAILED = raw("t.failures > 0 AND t.ended = 'failed'");

/** The condition for paused tasks. */
export const IS_PAUSED = raw('t.override IS NOT NULL AND t.paused = 1 AND t.ended IS NULL');

/** The condition for claimed rows. */
export const IS_CLAIMED = raw('t.lease_until IS NOT NULL');

/** True if any of the conditions is, and false if there are none. */
export function anyOf(conditions: readonly Sql[]): Sql {
  if (conditions.length === 0) return raw('1 = 0');
  const enclosed = conditions.map((condition) => sql`(${condition})`);
  return sql`(${join(enclosed, ' OR ')})`;
}

/** The FROM and WHERE of a namespace's task rows, under the alias `t`. Further conditions follow with AND. */
export function fromTasks(
  { tables, dialect, namespace }: Store,
  index: IndexName | 'primary',
): Sql {
  return sql`FROM ${tables.task} t ${dialect.using(tables, index)} WHERE t.namespace = ${namespace}`;
}

/** Reads tasks without their payloads. `rest` is a condition, with any order and limit. */
export async function selectTasks(
  store: Store,
  index: IndexName | 'primary',
  rest: Sql,
): Promise<Task[]> {
  const { rows } = await store.connection.query(
    sql`SELECT ${TASK_WITHOUT_PAYLOAD} ${fromTasks(store, index)} AND ${rest}`,
  );
  return rows.map(readTask);
}

/** Counts the rows of a SELECT, and stops at `limit`. */
export function countUpTo(select: Sql, limit: number): Sql {
  return sql`(SELECT COUNT(*) FROM (${select} LIMIT ${limit}) counted)`;
}
