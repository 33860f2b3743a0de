import { raw, type Sql, sql } from '../sql.js';
import type { Tables } from '../tables.js';
import type { ColumnTypes } from '../schema/column-types.js';

/** What differs between the databases in the definition of the tables. */
export interface TableSyntax extends ColumnTypes {
  readonly taskKeys: Sql;
  readonly runId: string;
  readonly runKeys: Sql;
}

/** Version 1 of the tables. Times are epoch milliseconds, which no zone setting can shift. */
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
