import type { Task } from '../../task/task.js';
import { readTask, TASK_WITHOUT_PAYLOAD } from '../columns.js';
import { join, NOTHING, type Sql, sql } from '../sql.js';
import { startsWith } from '../queries/tasks.js';
import type { Store } from '../store.js';
import { nameContains } from '../shared/name-search.js';
import { anyOf } from './select-tasks.js';
import { placesOf, type TaskQuery } from './index-ranges.js';

// Up to here, sorting a place's rows beats walking past all other names in the key.
const FEW_ROWS = 50_000;

/**
 * The next rows after a name that may match. The caller has the last word: it leaves out the rows of
 * ticks, and whether a declared job has the wanted state depends on the nodes.
 */
export async function readTaskPage(
  store: Store,
  query: TaskQuery,
  after: string,
  limit: number,
): Promise<Task[]> {
  const from = sql`FROM ${store.tables.task} t WHERE t.namespace = ${store.namespace}`;
  const named = sql`t.name > ${after}
    ${query.prefix ? sql`AND ${startsWith(query.prefix)}` : NOTHING}
    ${query.search ? sql`AND ${nameContains(store, query.search)}` : NOTHING}`;
  const places = placesOf(store, query);
  const read = async (condition: Sql): Promise<Task[]> => {
    const { rows } = await store.connection.query(
      sql`SELECT ${TASK_WITHOUT_PAYLOAD} ${from} AND ${condition} ORDER BY t.name LIMIT ${limit}`,
    );
    return rows.map(readTask);
  };
  if (store.dialect.family !== 'postgres') {
    return read(sql`${named} AND ${anyOf(places.map(({ condition }) => condition))}`);
  }

  // The planner expects matches to be spread evenly over the names, and would walk the whole key for
  // a few that lie together. So each place is read by itself, and a small one is sorted instead.
  const firstNames: Sql[] = [];
  for (const { condition, count, inKey = condition } of places) {
    const isSorted = count !== undefined && (await count(FEW_ROWS)) < FEW_ROWS;
    const rest = isSorted ? sql`${condition} ORDER BY t.name || ''` : sql`${inKey} ORDER BY t.name`;
    firstNames.push(sql`ARRAY(SELECT t.name ${from} AND ${named} AND ${rest} LIMIT ${limit})`);
  }
  // One statement, so that a row which moves from one place to another is not missed.
  return places.length === 0 ? [] : read(sql`t.name = ANY (${join(firstNames, ' || ')})`);
}
