import type { QueryRunner } from 'typeorm';
import { type Connection, withinTransaction } from '../connection.js';
import { ADVISORY_LOCK_KEY } from '../create-once.js';
import { familyOf } from '../drivers/dialect-of.js';
import type { Step, Target } from '../migrations/step.js';
import { PooledConnection, queryOn } from '../shared/pooled-connection.js';
import { openPrivatePool } from '../shared/private-pool.js';
import { raw, sql } from '../sql.js';
import { dataSourceOf } from '../typeorm-internals/handles.js';

const TIMEOUT_MS = 10_000;

/** Joins the migrations' transaction, or opens its own under `transaction: 'none'`. */
export function migrationConnection(runner: QueryRunner): Connection {
  const family = familyOf(dataSourceOf(runner));
  const joined = withinTransaction((statement) => queryOn(runner, family, statement));
  if (runner.isTransactionActive) return joined;
  return {
    query: (statement) => joined.query(statement),
    transaction: (work) => runner.manager.transaction(() => work(joined)),
  };
}

/**
 * Gives `work` a connection on which a step commits at once, where it can.
 *
 * TypeORM runs all pending migrations in one transaction. On PostgreSQL the step's table would stay
 * locked, and every node stalled, until the app's slowest migration had ended. A step may outlive
 * that transaction's rollback, since it only adds, and does nothing the second time.
 */
export async function outsideMigrations(
  runner: QueryRunner,
  target: Target,
  step: Step,
  work: (connection: Connection) => Promise<void>,
): Promise<void> {
  const joined = migrationConnection(runner);
  if (target.family !== 'postgres' || !joined.inTransaction) return work(joined);
  if (await holdsLocks(joined, target, step)) return work(joined);
  // The user of a migration may be limited to one connection.
  const pool = await openPrivatePool(dataSourceOf(runner), 1, TIMEOUT_MS).catch(() => undefined);
  if (pool === undefined) return work(joined);
  try {
    const own = new PooledConnection(pool, 'postgres', { silenceMs: TIMEOUT_MS });
    const isAlike = (await roleAndPath(own)) === (await roleAndPath(joined));
    await work(isAlike ? own : joined);
  } finally {
    await pool.destroy();
  }
}

/** Whether another connection would wait for this transaction, as when it has just made the tables. */
async function holdsLocks(connection: Connection, target: Target, step: Step): Promise<boolean> {
  const altered = step.additions(target).flatMap(({ alters }) => alters ?? []);
  const names = [target.tables.task, ...altered].map((table) => table.render(true).text);
  const { rows } = await connection.query(sql`
    SELECT 1 FROM pg_locks
    WHERE pid = pg_backend_pid() AND (
      relation IN (SELECT to_regclass(name) FROM unnest(${names}::text[]) name)
      OR locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = ${ADVISORY_LOCK_KEY}
    )`);
  return rows.length > 0;
}

/** An earlier migration may have set either, for its own connection alone. */
async function roleAndPath(connection: Connection): Promise<string> {
  const { rows } = await connection.query(
    raw("SELECT current_user, current_setting('search_path')"),
  );
  return JSON.stringify(rows);
}
