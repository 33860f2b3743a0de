import type { DataSource } from 'typeorm';
import { type Connection, errorCode, queryEach } from '../connection.js';
import type { Alteration } from '../ddl.js';
import { raw, sql, type Sql } from '../sql.js';
import { driver } from './driver.js';

/** The lock that guards changes to the tables. The number is arbitrary, but all releases must share it. */
export const ADVISORY_LOCK_KEY = raw('7236837521493281134');

const TIMEOUT_MS = 10_000;

/** Implements `Ddl.tryAlter`. All its locks and settings end with the transaction, as PgBouncer needs. */
export function tryAlter(outer: Connection, alteration: Alteration): Promise<boolean> {
  return outer.transaction(async (connection) => {
    const { rows } = await connection.query(sql`
      SELECT pg_try_advisory_xact_lock(${ADVISORY_LOCK_KEY}) AS locked,
        current_setting('lock_timeout') AS timeout`);
    if (!rows[0]?.locked) return false;
    if (await alteration.isDone(connection)) return true;
    const limitWait = (timeout: unknown): Promise<unknown> =>
      connection.query(sql`SELECT set_config('lock_timeout', ${timeout}, true)`);

    await connection.query(raw('SAVEPOINT scheduler_step'));
    try {
      if (alteration.table) {
        // This lock mode blocks no reads or writes. Autovacuum yields only to a wait that lasts for
        // deadlock_timeout, 1 s by default, and the wait below is shorter than that.
        await limitWait('3s');
        await connection.query(sql`LOCK TABLE ${alteration.table} IN SHARE UPDATE EXCLUSIVE MODE`);
      }
      await limitWait('250ms');
      await queryEach(connection, alteration.statements);
    } catch (error) {
      if (errorCode(error) !== '55P03') throw error;
      await connection.query(raw('ROLLBACK TO SAVEPOINT scheduler_step'));
      await connection.query(raw('SELECT pg_sleep(0.75)'));
      return false;
    }
    // The timeout is restored, because the app's own migrations may follow in this transaction.
    await limitWait(rows[0].timeout);
    return true;
  });
}

/**
 * Implements `Ddl.outsideMigrations`. TypeORM runs all pending migrations in one transaction, so a
 * step's table would stay locked, and every node stalled, until the app's slowest migration had ended.
 * A step may outlive that transaction's rollback, because it only adds and is safe to repeat.
 */
export async function outsideMigrations(
  app: DataSource,
  migrations: Connection,
  tables: readonly Sql[],
  work: (connection: Connection) => Promise<void>,
): Promise<void> {
  if (await holdsLocks(migrations, tables)) return work(migrations);
  // The database user may be limited to one connection.
  const pool = (await driver.openOwn(app, 1, TIMEOUT_MS).catch(() => undefined))?.pool;
  if (pool === undefined) return work(migrations);
  try {
    // A step may take long, so this connection has no statement timeout.
    const own = driver.connect(pool, TIMEOUT_MS);
    const isAlike = (await roleAndPath(own)) === (await roleAndPath(migrations));
    await work(isAlike ? own : migrations);
  } finally {
    await pool.destroy();
  }
}

/** Whether another connection would wait for this transaction, as when it has just created the tables. */
async function holdsLocks(connection: Connection, tables: readonly Sql[]): Promise<boolean> {
  const names = tables.map((table) => table.render(true).text);
  const { rows } = await connection.query(sql`
    SELECT 1 FROM pg_locks
    WHERE pid = pg_backend_pid() AND (
      relation IN (SELECT to_regclass(name) FROM unnest(${names}::text[]) name)
      OR locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = ${ADVISORY_LOCK_KEY}
    )`);
  return rows.length > 0;
}

/** An earlier migration may have set the role or the search path, for its own connection alone. */
async function roleAndPath(connection: Connection): Promise<string> {
  const { rows } = await connection.query(sql`SELECT current_user, current_setting('search_path')`);
  return JSON.stringify(rows);
}
