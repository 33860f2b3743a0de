import type { Task } from '../../task/task.js';
import { readTask, TASK_WITHOUT_PAYLOAD } from '../columns.js';
import { startsWith } from '../queries/tasks.js';
import { NOTHING, sql } from '../sql.js';
import type { Store } from '../store.js';
import { rangesOf, type TaskQuery } from './index-ranges.js';
import { anyOf } from './select-tasks.js';

/**
 * Reads the next rows after a name that may match the query. The caller filters them further: it leaves
 * out children, and a job's state depends on the live nodes.
 */
export async function readTaskPage(
  store: Store,
  query: TaskQuery,
  after: string,
  limit: number,
): Promise<Task[]> {
  const ranges = rangesOf(store, query);
  if (ranges.length === 0) return [];
  const { connection, dialect, tables, namespace } = store;
  const nameCondition = sql`t.name > ${after}
    ${query.prefix ? sql`AND ${startsWith(query.prefix)}` : NOTHING}
    ${query.search ? sql`AND ${dialect.nameContains(query.search)}` : NOTHING}`;
  const matches =
    (await dialect.pageCondition?.(store, { ranges, nameCondition, limit })) ??
    sql`${nameCondition} AND ${anyOf(ranges.map(({ condition }) => condition))}`;
  const { rows } = await connection.query(sql`
    SELECT ${TASK_WITHOUT_PAYLOAD} FROM ${tables.task} t
    WHERE t.namespace = ${namespace} AND ${matches} ORDER BY t.name LIMIT ${limit}`);
  return rows.map(readTask);
}
