import type { Connection } from './connection.js';
import type { Family } from './drivers/dialect-of.js';
import { raw, type Sql, sql } from './sql.js';

/** Guards changes to the tables on PostgreSQL. Any number will do, as long as all releases take the same. */
export const ADVISORY_LOCK_KEY = raw('7236837521493281134');

/** Runs `CREATE … IF NOT EXISTS` statements safely while other nodes do the same. */
export async function createOnce(
  connection: Connection,
  family: Family,
  statements: readonly Sql[],
): Promise<void> {
  const runAll = async (on: Connection): Promise<void> => {
    // On PostgreSQL, two that both find no table collide in the catalog.
    if (family === 'postgres')
      await on.query(sql`SELECT pg_advisory_xact_lock(${ADVISORY_LOCK_KEY})`);
    for (const statement of statements) await on.query(statement);
  };
  // MySQL commits each definition by itself, under a lock on the table's name.
  await (family === 'mysql' ? runAll(connection) : connection.transaction(runAll));
}
