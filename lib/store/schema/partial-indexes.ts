import { raw, type Sql, sql } from '../sql.js';
import type { IndexName, Tables } from '../tables.js';

/** The indexes on PostgreSQL and SQLite. A row is in few of them at a time, which keeps writes cheap. */
export function partialIndexes({ task, run, index }: Tables): Sql[] {
  const create = (name: IndexName, table: Sql, definition: string): Sql =>
    sql`CREATE INDEX IF NOT EXISTS ${index(name)} ON ${table} ${raw(definition)}`;
  return [
    create('task_due', task, '(namespace, queue, due_at) WHERE due_at IS NOT NULL'),
    create('task_lease', task, '(namespace, lease_until) WHERE lease_until IS NOT NULL'),
    create('task_expiry', task, '(namespace, expires_at) WHERE expires_at IS NOT NULL'),
    create('task_kind', task, "(namespace, kind, name) WHERE kind <> 'stored'"),
    create('task_override', task, '(namespace, name) WHERE override IS NOT NULL'),
    create('task_failing', task, '(namespace, name) WHERE failures > 0'),
    create(
      'task_idle',
      task,
      '(namespace, name) WHERE due_at IS NULL AND lease_until IS NULL AND ended IS NULL',
    ),
    create('run_name', run, '(namespace, name, finished_at)'),
    create('run_status', run, "(namespace, status, finished_at) WHERE status <> 'succeeded'"),
  ];
}
