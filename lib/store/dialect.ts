import type { DataSource } from 'typeorm';
import type { RowChange } from '../task/row-change.js';
import type { Row } from './connection.js';
import type { Ddl } from './ddl.js';
import type { Driver } from './driver.js';
import type { Sql } from './sql.js';
import type { ClaimReply, ClaimRequest, LeaseKey, NewTask, RenewedLease, Store } from './store.js';
import type { IndexName, Tables } from './tables.js';

/** The supported databases. MariaDB is in the `mysql` family. */
export type Family = 'postgres' | 'mysql' | 'sqlite';

/** The contract that each of `postgres/`, `mysql/` and `sqlite/` implements. */
export interface Dialect {
  readonly family: Family;
  readonly driver: Driver;
  readonly ddl: Ddl;
  /** The database's time, in epoch milliseconds. */
  readonly now: Sql;
  /** The most rows or names in one statement. */
  readonly batchSize: number;
  /** Whether a claim is one statement, which commits even if its node has given up on it. */
  readonly claimCommitsItself?: boolean;
  /** Whether locking a missing row can block other sessions from inserting rows. */
  readonly locksGaps?: boolean;
  /** Whether a claim also locks rows that it scans and rejects, which hides them from other claims. */
  readonly locksScannedRows?: boolean;
  /** Whether servers may replicate by comparing writes, as Galera does, so that a lock alone excludes no one. */
  readonly locksNeedWrites?: boolean;
  /** Whether an index has an entry for every row, also for one whose columns are NULL. */
  readonly lacksPartialIndexes?: boolean;
  /** The SQL function that takes a text and a part, and returns where the part first starts, or 0. */
  readonly positionFunction: string;
  /** The start of a DELETE from the alias `t` that takes an index hint. Default `DELETE`. */
  readonly deleteVerb?: string;
  /** Whether the database has no index hints, so that only an ORDER BY keeps a plan on an index. */
  readonly needsOrderForIndex?: boolean;

  /** A parameter that can take the place of `now`. */
  timeParameter(time: number): Sql;
  /** The locking clause of a SELECT from the alias `t`, which waits for locked rows or skips them. */
  lock(mode: 'wait' | 'skip'): Sql;
  /** The comparison of a column with a non-empty list, as in `t.name ${oneOf(names)}`. */
  oneOf(values: readonly string[]): Sql;
  /** The index hint that follows a table's alias. */
  using(tables: Tables, index: IndexName | 'primary'): Sql;
  /** A LEFT JOIN that probes the primary key for each row, if the database has no index hint for that. */
  joinByKey?(table: Sql, alias: Sql, key: Sql): Sql;
  /** Implements `withAnyKey`, if the planner may otherwise leave the list out of its use of the index. */
  probeEach?(table: Sql, values: readonly string[], isKey: (comparison: Sql) => Sql): Sql;
  /** Marks a statement that a claim under a limit repeats, if the database then plans it only once. */
  prepared?(store: Store): Sql;
  /**
   * Locks the one row of a SELECT, if the database can wait for just a moment. The columns are null if there is
   * no row or, without `mayWait`, if it is locked. After a `timeout`, the transaction takes no further statement.
   */
  lockInTurn?(store: Store, select: Sql, mayWait: boolean): Promise<Row | 'timeout'>;
  /** The end of an INSERT that updates `columns` if the key exists. */
  upsert(key: string, columns: readonly string[]): Sql;
  /** The condition that `t.name` contains a text, in any letter case. */
  nameContains(text: string): Sql;
  /** The first due time of each queue that has a row due within `withinMs`, without reading every row. */
  readQueueDueTimes(store: Store, withinMs: number): Promise<Map<string, number>>;
  /** The condition for a page's rows, if the planner handles an OR of the ranges badly. */
  pageCondition?(store: Store, page: PageQuery): Promise<Sql>;

  /** Claims the earliest due rows that match a filter, at most `batchSize`, and skips locked rows. */
  claim(store: Store, request: ClaimRequest): Promise<ClaimReply>;
  /** Extends leases, and skips locked rows. */
  renew(store: Store, held: readonly LeaseKey[], leaseMs: number): Promise<RenewedLease[]>;
  /** One batch of `writeChanges`. */
  write(store: Store, changes: readonly RowChange[], ifExpired: boolean): Promise<boolean[]>;
  /** One batch of `insertTasks`. A database may lock the taken names even without `locksTaken`. */
  insert(store: Store, tasks: readonly NewTask[], locksTaken: boolean): Promise<string[]>;
  /** Tells other nodes the time at which each queue has a row due, if the database has notifications. */
  notify?(store: Store, dueTimes: ReadonlyMap<string, number>): Promise<void>;
  /** Creates the listener for other nodes' notifications. `pool` gives the private pool of the moment. */
  createListener?(pool: () => DataSource, store: Store, onDue: OnDue): Listener;
}

/** Receives the notification that a queue has a row due at `dueAt`. */
export type OnDue = (queue: string, dueAt: number) => void;

/** Listens for tasks that other nodes schedule. Polling finds any task whose notification is lost. */
export interface Listener {
  /** Starts to listen, or reconnects if the connection was lost. Never rejects. */
  listen(): Promise<void>;
  stop(): void;
}

/** The task rows that one partial index holds. */
export interface IndexRange {
  readonly condition: Sql;
  /** Counts the rows, up to a limit. Only an index that is not ordered by name has this. */
  readonly count?: (limit: number) => number | Promise<number>;
  /** `condition` in terms of the columns that the primary key includes, if it uses others. */
  readonly inKey?: Sql;
}

/** The first `limit` rows, by name, that meet `nameCondition` and lie in any of the ranges. */
export interface PageQuery {
  readonly ranges: readonly IndexRange[];
  readonly nameCondition: Sql;
  readonly limit: number;
}
