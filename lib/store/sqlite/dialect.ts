import { join, NOTHING, raw, sql } from '../sql.js';
import { type Dialect, newToken, type Store } from '../store.js';
import { onConflictUpdate, queuesBySkipping } from '../shared/statements.js';
import { claim, insertion, renew, write } from '../shared/write.js';

/** SQLite, where a transaction that writes has the whole file to itself. */
export const sqlite: Dialect = {
  family: 'sqlite',
  now: raw("CAST(round(unixepoch('subsec') * 1000) AS integer)"),
  // A statement takes 32,766 parameters, and a row up to 40.
  batchSize: 500,
  lock: () => NOTHING,
  oneOf: (values) => sql`IN (${join(values)})`,
  using: (tables, index) =>
    index === 'primary' ? NOTHING : sql`INDEXED BY ${tables.index(index)}`,
  upsert: onConflictUpdate,
  queues: queuesBySkipping,
  claim,
  renew,
  write,
  async insert(store, tasks) {
    const { rows } = await store.connection.query(
      sql`${insertion(store, tasks, newToken())} ON CONFLICT DO NOTHING RETURNING name`,
    );
    return rows.map((row) => row.name as string);
  },
};

/** A transaction that has read cannot wait for the right to write, so it has to take that first. */
export async function takeWriteLock({
  connection,
  tables,
}: Pick<Store, 'connection' | 'tables'>): Promise<void> {
  await connection.query(sql`DELETE FROM ${tables.version} WHERE 1 = 0`);
}
