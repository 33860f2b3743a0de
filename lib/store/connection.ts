import { messageOf, SchedulerDatabaseError } from '../support/errors.js';
import type { Sql } from './sql.js';

/** A row as a driver gives it. A `bigint` may arrive as a string. */
export type Row = Record<string, unknown>;

/** What a statement gave. */
export interface QueryResult {
  readonly rows: Row[];
  /** On MySQL and MariaDB, the rows that matched, changed or not. */
  readonly affected: number;
  /** The auto-increment value of an insert, on MySQL, MariaDB and SQLite. */
  readonly insertId: number;
}

/** Runs statements. Every failure is a `SchedulerDatabaseError`. */
export interface Connection {
  /** Whether this connection is a transaction. */
  readonly inTransaction?: boolean;
  /** One statement, committed at once unless this connection is a transaction. */
  query(statement: Sql): Promise<QueryResult>;
  /**
   * Statements that commit together, under READ COMMITTED; a transaction just runs them as its own.
   * `work` must wait for nothing but its statements, as on SQLite the app shares the connection.
   */
  transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T>;
}

/** The connection of a transaction that is already open. */
export function withinTransaction(query: Connection['query']): Connection {
  const connection: Connection = {
    inTransaction: true,
    query,
    transaction: (work) => work(connection),
  };
  return connection;
}

/** Wraps a driver's error. TypeORM's wrapper is left out, since it carries the payloads. */
export function databaseError(error: unknown): SchedulerDatabaseError {
  if (error instanceof SchedulerDatabaseError) return error;
  const cause = (error as { driverError?: unknown } | null)?.driverError ?? error;
  return new SchedulerDatabaseError(`The scheduler's database failed: ${messageOf(cause)}`, {
    cause,
  });
}

/** The driver's code for a failure, such as `ER_DUP_ENTRY` or `23505`. */
export function errorCode(error: unknown): unknown {
  return ((error as Error | null)?.cause as { code?: unknown } | undefined)?.code;
}

/** Whether the database refused a statement for its values, so that sending it again is of no use. */
export function isRefusal(error: unknown): boolean {
  return /^(22|23|54)\w{3}$/.test(sqlStateOf(error));
}

/** Whether a failure means that the database cannot be used. After a refusal or a deadlock it can. */
export function isOutage(error: unknown): error is SchedulerDatabaseError {
  if (!(error instanceof SchedulerDatabaseError)) return false;
  return !isRefusal(error) && !/^40\w{3}$/.test(sqlStateOf(error));
}

function sqlStateOf(error: unknown): string {
  const { code, sqlState } = ((error as Error | null)?.cause ?? {}) as Record<string, unknown>;
  return String(sqlState ?? code);
}
