import type { DataSource } from 'typeorm';
import { onCleanup } from '../support/cleanup.js';

/** Locks a table against all statements, or against writes. Returns the function that unlocks it. */
export async function lockTable(operator: DataSource, table: string, against: 'all' | 'writes') {
  const isPostgres = operator.options.type === 'postgres';
  const runner = operator.createQueryRunner();
  const modes = isPostgres
    ? { all: 'IN ACCESS EXCLUSIVE MODE', writes: 'IN SHARE MODE' }
    : { all: 'WRITE', writes: 'READ' };
  if (isPostgres) await runner.query('BEGIN');
  await runner.query(`LOCK TABLE ${table} ${modes[against]}`);
  const unlock = async () => {
    if (runner.isReleased) return;
    await runner.query(isPostgres ? 'COMMIT' : 'UNLOCK TABLES');
    await runner.release();
  };
  onCleanup(unlock);
  return unlock;
}

/** Identifies each statement that waits for a lock in the operator's database. */
export async function waitingStatements(operator: DataSource, text = ''): Promise<string[]> {
  const rows = await operator.query(
    operator.options.type === 'postgres'
      ? `SELECT pid || ' ' || query_start AS id, query AS text FROM pg_stat_activity
         WHERE datname = current_database() AND wait_event_type = 'Lock'`
      : `SELECT CONCAT(id) AS id, info AS text FROM information_schema.processlist
         WHERE db = DATABASE() AND (state LIKE 'Waiting for table%' OR state LIKE 'updat%')`,
  );
  return rows.filter((row) => row.text?.includes(text)).map(({ id }) => id);
}
