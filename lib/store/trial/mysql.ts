import { SchedulerDatabaseError } from '../../support/errors.js';
import { type Connection, queryEach } from '../connection.js';
import { join, NOTHING, raw, sql, type Sql } from '../sql.js';
import type { TableGrant } from './grants.js';

/** A limit above this cuts no result that a node could hold in memory. */
const HARMLESS_SELECT_LIMIT = 1_000_000;

/**
 * The numbers of errors that say nothing about the scheduler's own writes: a wait for a locked table
 * that the node or the server has ended, and a generated column, to which `SELECT *` gives a value.
 */
const INCONCLUSIVE: readonly unknown[] = [undefined, 1205, 1969, 3105];

/**
 * Checks the settings, and sends writes that match no row. The server checks the user's rights for them
 * all the same, which its catalog cannot do for rights that come from roles or wildcards.
 */
export async function checkMysql(
  connection: Connection,
  grants: readonly TableGrant[],
): Promise<void> {
  const { rows } = await connection.query(
    raw(`SELECT @@sql_select_limit AS most,
      @@log_bin AND @@binlog_format = 'STATEMENT' AS logs_statements LIMIT 1`),
  );
  const most = Number(rows[0]?.most);
  if (most < HARMLESS_SELECT_LIMIT) {
    throw new SchedulerDatabaseError(
      `The scheduler would miss rows, because sql_select_limit is ${most}. Set it to DEFAULT`,
    );
  }
  const statements = emptyWrites(grants);
  const write = (on: Connection): Promise<void> => queryEach(on, statements);
  // The server's filters may keep this database out of the log, so the setting alone proves nothing.
  const logsStatements = Number(rows[0]?.logs_statements) === 1;
  try {
    await (logsStatements ? connection.transaction(write) : write(connection));
  } catch (error) {
    const { errno } = ((error as Error).cause ?? {}) as { errno?: number };
    if (!INCONCLUSIVE.includes(errno)) throw error;
  }
}

function emptyWrites(grants: readonly TableGrant[]): Sql[] {
  const inserts = grants
    .filter(({ rights }) => rights.includes('INSERT'))
    .map(({ on, rights, key = 'name' }) => {
      const update = sql`ON DUPLICATE KEY UPDATE ${on}.${raw(key)} = s.${raw(key)}`;
      return sql`INSERT INTO ${on} SELECT * FROM ${on} s WHERE 1 = 0
        ${rights.includes('UPDATE') ? update : NOTHING}`;
    });
  const pruned = grants.filter(({ rights }) => rights.includes('DELETE')).map(({ on }) => on);
  if (pruned.length === 0) return inserts;
  return [...inserts, sql`DELETE ${join(pruned)} FROM ${join(pruned)} WHERE 1 = 0`];
}
