import type { DataSource, Driver, EntityManager, QueryRunner } from 'typeorm';

/** What is used of better-sqlite3's database. */
export interface SqliteHandle {
  readonly inTransaction: boolean;
  readonly memory: boolean;
  prepare(text: string): SqliteStatement;
}

/** What is used of better-sqlite3's prepared statement. */
export interface SqliteStatement {
  readonly reader: boolean;
  all(values: unknown[]): Record<string, unknown>[];
  run(values: unknown[]): { changes: number; lastInsertRowid: number | bigint };
}

interface DriverClient {
  /** mysql2 */
  destroy?: () => void;
  /** pg */
  connection?: { stream?: { destroy: () => void } };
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

/** A further runner on SQLite's connection, where TypeORM itself hands out only `shared`. */
export function anotherSqliteRunner(shared: QueryRunner, driver: Driver): QueryRunner {
  return new (shared.constructor as new (driver: Driver) => QueryRunner)(driver);
}

/** Closes the socket under a runner, so that the pool does not hand out a dead link again. */
export function severLink(client: unknown): void {
  const { connection } = client as DriverClient;
  if (connection?.stream) connection.stream.destroy();
  else (client as DriverClient).destroy?.();
}
