import type { Product } from '../ddl.js';
import { raw, sql, type Sql } from '../sql.js';
import type { IndexName, Tables } from '../tables.js';

/** The parts of the table definitions that differ between the databases. */
interface TableSyntax extends Product {
  readonly taskKeys: Sql;
  readonly runId: string;
  readonly runKeys: Sql;
}

/** The tables of format 1. Times are epoch milliseconds, which no time zone setting can shift. */
export function commonTables(tables: Tables, syntax: TableSyntax): Sql[] {
  const string = (length: number): Sql => raw(syntax.string(length));
  const longText = raw(syntax.longText);
  const options = raw(syntax.tableOptions);
  return [
    sql`CREATE TABLE IF NOT EXISTS ${tables.task} (
      namespace ${string(100)} NOT NULL,
      name ${string(300)} NOT NULL,
      revision ${string(32)} NOT NULL,
      kind ${string(16)} NOT NULL,
      queue ${string(340)} NOT NULL,
      handler ${string(255)},
      payload ${longText},
      holders text,
      policy text,
      schedule text,
      home_zone ${string(64)},
      created_at bigint NOT NULL,
      parent ${string(255)},
      override text,
      paused smallint NOT NULL DEFAULT 0,
      tick_at bigint,
      next_attempt text,
      requested_at bigint,
      due_at bigint,
      ended ${string(16)},
      expires_at bigint,
      claim ${string(32)},
      claimed_by ${string(255)},
      claimed_at bigint,
      lease_until bigint,
      superseded text,
      abort_requested smallint NOT NULL DEFAULT 0,
      fence bigint NOT NULL DEFAULT 0,
      failures bigint NOT NULL DEFAULT 0,
      last_outcome ${string(16)},
      last_started_at bigint,
      last_finished_at bigint,
      last_fence bigint,
      last_error text,
      last_success_at bigint,
      reported_overdue bigint,
      ${syntax.taskKeys}
    ) ${options}`,
    sql`CREATE TABLE IF NOT EXISTS ${tables.run} (
      id ${raw(syntax.runId)},
      namespace ${string(100)} NOT NULL,
      name ${string(255)} NOT NULL,
      handler ${string(255)},
      status ${string(16)} NOT NULL,
      scheduled_at bigint NOT NULL,
      last_scheduled_at bigint,
      ticks bigint NOT NULL,
      attempt integer NOT NULL,
      started_at bigint,
      finished_at bigint NOT NULL,
      node ${string(255)},
      fence bigint,
      error ${longText}
      ${syntax.runKeys}
    ) ${options}`,
    sql`CREATE TABLE IF NOT EXISTS ${tables.node} (
      namespace ${string(100)} NOT NULL,
      id ${string(32)} NOT NULL,
      label ${string(255)} NOT NULL,
      started_at bigint NOT NULL,
      seen_at bigint NOT NULL,
      expires_at bigint NOT NULL,
      details ${longText} NOT NULL,
      PRIMARY KEY (namespace, id)
    ) ${options}`,
    sql`CREATE TABLE IF NOT EXISTS ${tables.schedule} (
      namespace ${string(100)} NOT NULL DEFAULT 'default',
      name ${string(255)} NOT NULL,
      cron_expression ${string(1000)},
      time_zone ${string(64)},
      enabled boolean NOT NULL DEFAULT true,
      PRIMARY KEY (namespace, name)
    ) ${options}`,
    sql`CREATE TABLE IF NOT EXISTS ${tables.version} (
      version integer NOT NULL PRIMARY KEY
    ) ${options}`,
  ];
}

/** The indexes on PostgreSQL and SQLite. A row is in few of them at once, so writes are cheap. */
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
