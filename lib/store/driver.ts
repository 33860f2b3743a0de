import type { DataSource, QueryRunner } from 'typeorm';
import type { Connection, QueryResult } from './connection.js';
import type { Sql } from './sql.js';
import type { Store } from './store.js';

/** The part of a `Dialect` that opens connections and transactions, through TypeORM's driver. */
export interface Driver {
  /** Whether the app has one connection in place of a pool, so that transactions can only nest. */
  readonly hasOneConnection?: boolean;
  /** How many connections the app may have open. */
  poolSize(app: DataSource): number;
  /** How many milliseconds the app lets a call wait for a connection of its pool. */
  poolWaitLimit?(app: DataSource): number;
  /** The size of the largest statement that the server accepts, if that is a setting. */
  maxStatementBytes?(connection: Connection): Promise<number>;
  /** The schema in which the search path finds a table, or would create it. */
  findSchema?(connection: Connection, table: Sql): Promise<string | undefined>;
  /** Connects through the app's pool. The server ends a transaction that idles for `idleTimeoutMs`. */
  connect(app: DataSource, idleTimeoutMs: number): Connection;
  /** Opens up to `size` private connections, on which a statement fails after `timeoutMs`. */
  openOwn(app: DataSource, size: number, timeoutMs: number): Promise<OwnConnection>;
  /** Runs a statement on a runner, which unlike `dataSource.query` joins no ambient transaction. */
  query(runner: QueryRunner, statement: Sql): Promise<QueryResult>;
  /** Replaces `query` inside a transaction that the app has opened. */
  queryJoined?(runner: QueryRunner, statement: Sql): Promise<QueryResult>;
  /** Takes the database's single write lock, inside a transaction that the app has opened. */
  takeWriteLock?(store: Pick<Store, 'connection' | 'tables'>): Promise<unknown>;
  /** Closes the socket of a pool's client, so that the pool does not reuse a dead connection. */
  closeSocket?(client: unknown): void;
  readonly runs: RunHooks;
}

/** A connection that neither the app's transactions nor its busy pool can block. */
export interface OwnConnection {
  readonly connection: Connection;
  /** The private pool behind the connection at this moment. SQLite has none. */
  readonly pool?: DataSource;
  close(): Promise<void>;
}

/** What a database needs at each stage of a transactional run, in the order of the stages. */
interface RunHooks {
  /** Lists the internals of TypeORM that these hooks use, each with whether it exists. */
  findInternals?(runner: QueryRunner): Record<string, boolean>;
  /** Wraps the whole transaction, to keep the app's other statements out of it. */
  isolate?(app: DataSource, transact: () => Promise<unknown>): Promise<void>;
  beforeHandler?(connection: RunConnection, store: Store): Promise<void>;
  /** Whether a failed statement makes the database refuse all others until a rollback. */
  readonly refusesAfterError?: boolean;
  /** Asks the connection, after a failed statement, whether the transaction is still usable. */
  isInTransaction(connection: RunConnection): Promise<boolean>;
  /** The statement after which the server ends the transaction if it idles for `timeoutMs`. */
  limitIdleTime?(timeoutMs: number): Sql;
  afterEnd?(runner: QueryRunner): void;
}

/** The connection of a transactional run, as `RunHooks` see it. */
export interface RunConnection {
  readonly runner: QueryRunner;
  /** The driver's own object for the connection. */
  readonly client: unknown;
  /** Whether the run failed because of the database, and not because of its handler. */
  isBroken: boolean;
  /** Asks whether the server takes no writes. `beforeHandler` sets this, where a server can fail over. */
  isReadOnly?: () => Promise<boolean>;
  /** Sends a statement at once, even if the transaction has failed. */
  queryUnguarded(text: string): Promise<unknown>;
  closeSocket(): void;
}
