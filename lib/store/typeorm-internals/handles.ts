import type { DataSource, Driver, EntityManager, QueryRunner } from 'typeorm';

/** The members of better-sqlite3's database that the scheduler uses. */
export interface SqliteHandle {
  readonly inTransaction: boolean;
  readonly memory: boolean;
  prepare(text: string): SqliteStatement;
}

/** The members of better-sqlite3's prepared statement that the scheduler uses. */
export interface SqliteStatement {
  readonly reader: boolean;
  all(values: unknown[]): Record<string, unknown>[];
  run(values: unknown[]): { changes: number; lastInsertRowid: number | bigint };
}

/** The DataSource of a manager or runner. TypeORM 1 renamed the property. */
export function dataSourceOf(owner: EntityManager | QueryRunner): DataSource {
  const { dataSource, connection } = owner as { dataSource?: DataSource; connection?: DataSource };
  return (dataSource ?? connection) as DataSource;
}

/** How many transactions and savepoints TypeORM has open on a runner. */
export function depthOf(runner: QueryRunner): number {
  return (runner as unknown as { transactionDepth: number }).transactionDepth;
}

/** The one connection that a DataSource has to SQLite. */
export function sqliteHandleOf({ driver }: DataSource): SqliteHandle {
  return (driver as unknown as { databaseConnection: SqliteHandle }).databaseConnection;
}

/** The driver's pool to a PostgreSQL, MySQL or MariaDB primary. Each `initialize` creates a new one. */
export function driverPoolOf({ driver }: DataSource): unknown {
  const { master, pool, poolCluster } = driver as unknown as Record<string, unknown>;
  return master ?? poolCluster ?? pool;
}

/** Creates another runner on SQLite's connection. TypeORM itself only ever returns `shared`. */
export function anotherSqliteRunner(shared: QueryRunner, driver: Driver): QueryRunner {
  return new (shared.constructor as new (driver: Driver) => QueryRunner)(driver);
}
