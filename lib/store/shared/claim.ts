import type { ClaimedTask } from '../../task/task.js';
import { nameBatches } from '../batches.js';
import { optionalConditions } from '../claim-filter.js';
import { readTask, WHOLE_TASK } from '../columns.js';
import { NOTHING, raw, sql } from '../sql.js';
import { type ClaimRequest, inTransaction, type Store } from '../store.js';

/**
 * How far a counter of fencing tokens that was reset is set past the highest known token. It covers the
 * tokens that left no trace, such as those of deleted rows.
 */
export const RESET_MARGIN = 1_000_000;

/**
 * The claim on MySQL, MariaDB and SQLite. MySQL has no statement that both updates rows and returns
 * them, and neither database has sequences. So the claim is a transaction of three statements, and
 * its rows stay locked across those round trips.
 */
export function claim(outer: Store, request: ClaimRequest): Promise<ClaimedTask[]> {
  const { filter, until, limit, token, node, leaseMs } = request;
  return inTransaction(outer, async (store) => {
    const { connection, dialect, tables, namespace } = store;
    const { rows } = await connection.query(sql`
      SELECT ${WHOLE_TASK}, ${store.now()} AS now
      FROM ${tables.task} t ${dialect.using(tables, 'task_due')}
      WHERE t.namespace = ${namespace} AND t.queue = ${filter.queue}
        ${optionalConditions(store, filter)}
        AND t.due_at <= ${store.now()}
        ${until === undefined ? NOTHING : sql`AND t.due_at <= ${until}`}
      ORDER BY t.due_at LIMIT ${Math.min(limit, dialect.batchSize)}
      ${dialect.lock('skip')}`);
    if (rows.length === 0) return [];

    // The fencing token is drawn after the rows are locked, so it exceeds their earlier tokens.
    const fence = await drawToken(store, Math.max(...rows.map((row) => Number(row.fence))));
    const claimedAt = Math.max(...rows.map((row) => Number(row.now)));
    const written = {
      claim: token,
      revision: token,
      claimed_by: node,
      due_at: null,
      claimed_at: claimedAt,
      lease_until: claimedAt + leaseMs,
      fence,
    };
    const names = rows.map((row) => row.name as string);
    for (const batch of nameBatches(store, names)) {
      await connection.query(sql`
        UPDATE ${tables.task} AS t ${dialect.using(tables, 'primary')}
        SET claim = ${token}, revision = ${token}, claimed_by = ${node}, due_at = NULL,
          claimed_at = ${claimedAt}, lease_until = ${written.lease_until}, fence = ${written.fence}
        WHERE t.namespace = ${namespace} AND t.name ${dialect.oneOf(batch)}`);
    }
    return rows.map((row) => readTask(Object.assign(row, written))) as ClaimedTask[];
  });
}

/**
 * The fence table keeps its newest rows, so its counter survives a dump and restore. If the table was
 * emptied, a row's own token shows that, and an explicit id advances the counter.
 */
async function drawToken({ connection, tables, dialect }: Store, floor: number): Promise<number> {
  const draw = sql`INSERT INTO ${tables.fence} (id) VALUES (NULL)`;
  const { insertId } = await connection.query(draw);
  if (insertId > floor) return insertId;
  // Another claim may have inserted the same id, and an upsert would need the right to UPDATE.
  const insert = raw(dialect.family === 'sqlite' ? 'INSERT OR IGNORE' : 'INSERT IGNORE');
  await connection.query(sql`${insert} INTO ${tables.fence} (id) VALUES (${floor + RESET_MARGIN})`);
  return (await connection.query(draw)).insertId;
}
