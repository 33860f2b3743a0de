import type { DataSource } from 'typeorm';
import type { Connection } from '../../store/connection.js';
import { raw, sql, type Sql } from '../../store/sql.js';
import type { ShedLockLocation } from './shedlock-table.js';

/** The lock tables' SQL for one database. `postgres.ts`, `mysql.ts` and `sqlite.ts` implement it. */
export interface LockDialect {
  /** The function that returns the greater of two values. */
  readonly greatest: Sql;
  /** The codes of failures that rolled a statement back, so that it can be sent again. */
  readonly retryableCodes: readonly unknown[];
  /** Folds a table name as the database does when ShedLock sends it without quotes. */
  readonly foldName?: (name: string) => string;
  /** Ends the message of a statement that timed out. */
  readonly timeoutHint?: string;
  /** If the app has only one connection: joins its open transaction for as long as `isInside`. */
  joinTransaction?(app: DataSource, isInside: () => boolean): Connection;
  /** Describes the scheduler's own table. Only PostgreSQL uses the sequence. */
  ownTable(table: Sql, sequence: Sql): OwnTableSql;
  /** Inspects a ShedLock table, and throws if it is unsafe. `clock` replaces the database's clock. */
  shedLockTable(
    connection: Connection,
    location: ShedLockLocation,
    clock?: () => number,
  ): Promise<TableSql>;
}

/** The SQL that depends on both the database and the kind of table. */
export interface TableSql {
  readonly table: Sql;
  /** Keeps a batch on the index of `name`, where a table scan would lock every row. */
  readonly indexHint?: Sql;
  readonly maxNameLength?: number;
  /** Encodes a lock's name, if a plain parameter will not do. */
  encodeName?(name: string): Sql;
  /** The database's time this many milliseconds from now, in the table's format. */
  timeIn(milliseconds: number): Sql;
  /** Takes a lock. The fencing token is a row's `token`, or `insertId`; neither if the lock is held. */
  acquire(grant: Grant): Sql;
}

/** The scheduler's own table, whose times are epoch milliseconds on every database. */
export interface OwnTableSql extends Omit<TableSql, 'timeIn'> {
  readonly create: readonly Sql[];
  readonly drop: readonly Sql[];
  /** The sequence that issues the fencing tokens, if the table does not. */
  readonly sequence?: Sql;
}

/** The values of a statement that takes a lock. */
export interface Grant {
  readonly name: Sql;
  readonly owner: string;
  readonly until: Sql;
  readonly now: Sql;
}

/** The columns that both kinds of table have. */
export const COLUMNS = raw('name, lock_until, locked_at, locked_by');

/** The definitions of those columns in the scheduler's own table, apart from `name`. */
export const GRANT_COLUMNS = raw(
  'lock_until bigint NOT NULL, locked_at bigint NOT NULL, locked_by varchar(255) NOT NULL',
);

/** The condition that an existing row has expired, or belongs to this owner already. */
export function isFree({ owner, now }: Grant, alias = ''): Sql {
  return sql`(${raw(alias)}locked_by = ${owner} OR ${raw(alias)}lock_until <= ${now})`;
}

/** Takes a lock with ON CONFLICT. `lockedAt` applies to an existing row, whose alias is `held`. */
export function upsertGrant(table: Sql, grant: Grant, lockedAt: Sql, token: Sql): Sql {
  return sql`
    INSERT INTO ${table} AS held (${COLUMNS})
    VALUES (${grant.name}, ${grant.until}, ${grant.now}, ${grant.owner})
    ON CONFLICT (name) DO UPDATE SET lock_until = excluded.lock_until,
      locked_at = ${lockedAt}, locked_by = excluded.locked_by
    WHERE ${isFree(grant, 'held.')}
    RETURNING ${token} AS token`;
}
