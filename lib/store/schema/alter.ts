import { type Connection, errorCode } from '../connection.js';
import { raw, type Sql, sql } from '../sql.js';
import { ADVISORY_LOCK_KEY } from '../create-once.js';
import { takeWriteLock } from '../sqlite/dialect.js';
import type { Target } from '../migrations/step.js';

/** Statements that change the definition of one table. */
export interface Alteration {
  /** The table whose lock they wait for. */
  readonly table?: Sql;
  readonly statements: readonly Sql[];
  /** Asked once no other node can be making the change. */
  isDone(connection: Connection): Promise<boolean>;
}

/**
 * Tries a change once. False if another node is changing the tables, or a transaction is using them.
 *
 * While `ALTER TABLE` waits for its lock, every other statement on the table queues behind it,
 * claims and lease renewals included. So one node tries at a time, waits only briefly, and after a
 * failure pauses before it lets the next node try. The server does the pausing, as it would end a
 * session that is idle in a transaction.
 */
export function tryAlter(
  connection: Connection,
  target: Target,
  alteration: Alteration,
): Promise<boolean> {
  return { postgres, mysql, sqlite }[target.family](connection, alteration, target);
}

async function runUnlessDone(connection: Connection, alteration: Alteration): Promise<void> {
  if (await alteration.isDone(connection)) return;
  for (const statement of alteration.statements) await connection.query(statement);
}

/** All locks and settings end with the transaction, so that it works through PgBouncer. */
function postgres(outer: Connection, alteration: Alteration): Promise<boolean> {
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
        // This mode holds up no reads or writes. Autovacuum gives way only to a wait that lasts for
        // deadlock_timeout, 1 s by default, which the short wait below never would.
        await limitWait('3s');
        await connection.query(sql`LOCK TABLE ${alteration.table} IN SHARE UPDATE EXCLUSIVE MODE`);
      }
      await limitWait('250ms');
      for (const statement of alteration.statements) await connection.query(statement);
    } catch (error) {
      if (errorCode(error) !== '55P03') throw error;
      await connection.query(raw('ROLLBACK TO SAVEPOINT scheduler_step'));
      await connection.query(raw('SELECT pg_sleep(0.75)'));
      return false;
    }
    // The app's own migrations may follow in this transaction.
    await limitWait(rows[0].timeout);
    return true;
  });
}

/** The transaction only keeps the statements on one connection: a definition commits by itself. */
function mysql(outer: Connection, alteration: Alteration, { tables }: Target): Promise<boolean> {
  // A named lock is the whole server's, and its name has up to 64 characters.
  const lock = sql`CONCAT('scheduler:', CRC32(CONCAT(DATABASE(), ${tables.task.render(false).text})))`;
  return outer.transaction(async (connection) => {
    const locked = await connection.query(sql`SELECT GET_LOCK(${lock}, 0) AS locked`).then(
      ({ rows }) => Number(rows[0]?.locked) === 1,
      // Some Galera clusters refuse named locks. The check after a failure stands in for one.
      () => undefined,
    );
    if (locked === false) return false;
    try {
      // One second is the shortest wait that MySQL takes.
      await connection.query(
        raw(
          'SET @scheduler_lock_wait = @@SESSION.lock_wait_timeout, SESSION lock_wait_timeout = 1',
        ),
      );
      await runUnlessDone(connection, alteration);
      return true;
    } catch (error) {
      if (errorCode(error) === 'ER_LOCK_WAIT_TIMEOUT') {
        await connection.query(raw('DO SLEEP(2)'));
        return false;
      }
      // A named lock does not reach the other writers of a cluster, one of which may have been first.
      if (await alteration.isDone(connection).catch(() => false)) return true;
      throw error;
    } finally {
      await connection.query(raw('SET SESSION lock_wait_timeout = @scheduler_lock_wait'));
      if (locked) await connection.query(sql`DO RELEASE_LOCK(${lock})`);
    }
  });
}

/** The write lock keeps other nodes out, and a process that waits for it holds up no other. */
async function sqlite(outer: Connection, alteration: Alteration, target: Target): Promise<boolean> {
  try {
    await outer.transaction(async (connection) => {
      // A migration's transaction starts without the lock, and could not wait for it after a read.
      await takeWriteLock({ connection, tables: target.tables });
      await runUnlessDone(connection, alteration);
    });
    return true;
  } catch (error) {
    if (errorCode(error) === 'SQLITE_BUSY') return false;
    throw error;
  }
}
