// A node stores the progress of all its runs in its own row. So one statement writes it all, and it
// neither locks a task's row nor changes that row's revision.
import type { StoredProgress } from '../../task/progress.js';
import { queryColumn } from '../connection.js';
import { sql, storableJson } from '../sql.js';
import type { Store } from '../store.js';

/** Replaces a node's progress. Returns false if the node has no row, as after it was taken for dead. */
export async function writeProgress(
  { connection, tables, namespace }: Store,
  node: string,
  runs: readonly StoredProgress[],
): Promise<boolean> {
  const json = JSON.stringify(runs);
  const { affected } = await connection.query(sql`
    UPDATE ${tables.node} SET progress = ${storableJson(json)}
    WHERE namespace = ${namespace} AND id = ${node}`);
  return affected > 0;
}

/** Reads what the nodes with these labels have last stored, which may include runs that have ended. */
export async function readProgress(
  store: Store,
  labels: readonly string[],
): Promise<StoredProgress[]> {
  const select = sql`SELECT progress FROM ${store.tables.node}
    WHERE namespace = ${store.namespace} AND label ${store.dialect.oneOf(labels)}
      AND progress IS NOT NULL`;
  const lists = await queryColumn((store.outside ?? store).connection, select, 'progress');
  return lists.flatMap((list) => JSON.parse(list) as StoredProgress[]);
}
