import { randomBytes } from 'node:crypto';
import type { RowChange } from '../task/row-change.js';
import type { ClaimedTask, Task } from '../task/task.js';
import type { Connection } from './connection.js';
import type { Family } from './drivers/dialect-of.js';
import type { Sql } from './sql.js';
import type { IndexName, Tables } from './tables.js';

/** One namespace's tables, reached through one connection or transaction. Every statement takes one. */
export interface Store {
  readonly connection: Connection;
  readonly dialect: Dialect;
  readonly tables: Tables;
  readonly namespace: string;
  /** The present in epoch milliseconds: the database's clock, or the test kit's. */
  readonly now: () => Sql;
  /** Other nodes are told of a task that is due within this time; they find the rest by polling. */
  readonly announceWithinMs: number;
  /** Which records history keeps. */
  readonly history: 'all' | 'failures' | 'none';
  /** Inside a caller's transaction, whose snapshot may be old: a store that reads what is committed now. */
  readonly outside?: Store;
}

/** The rows that one claim may take. */
export interface ClaimFilter {
  readonly queue: string;
  /** Only these declared jobs, and their children. */
  readonly jobs?: readonly string[];
  /** Only functions that this node holds. */
  readonly holder?: string;
  /** Only the task of this name, and its children. */
  readonly only?: string;
  /** Only functions that none of these nodes holds. */
  readonly notHeldBy?: readonly string[];
  /** Only what fell due, was made or was asked for at this time or later. */
  readonly since?: number;
  /** Of recoveries, only those whose tick has been lost at most this often. */
  readonly maxLosses?: number;
}

/** The earliest due rows of a lane. */
export interface DueRows {
  readonly filter: ClaimFilter;
  readonly limit: number;
  /** Leaves what has fallen due after this time. */
  readonly until?: number;
}

/** A claim of due rows. */
export interface ClaimRequest extends DueRows {
  readonly token: string;
  readonly node: string;
  readonly leaseMs: number;
}

/** A row to add. */
export interface NewTask {
  readonly task: Task;
  /** Its tick and due time count from the moment of the insert, on the database's clock. */
  readonly relative?: boolean;
}

/** A claim, as far as a renewal names it. */
export interface LeaseKey {
  readonly name: string;
  readonly claim: string;
}

/** A claim whose lease was renewed. */
export interface RenewedLease extends LeaseKey {
  readonly abortRequested: boolean;
}

/** What differs between the databases. */
export interface Dialect {
  readonly family: Family;
  readonly now: Sql;
  /** The most rows or names in one statement. */
  readonly batchSize: number;
  /** Whether locking a row that is not there can keep others from adding rows. */
  readonly locksGaps?: boolean;
  /** Whether a claim also locks rows that it reads and does not take, which hides them from other claims. */
  readonly locksScannedRows?: boolean;
  /** Ends a SELECT of the alias `t` that locks its rows, and waits for or skips those that are locked. */
  lock(mode: 'wait' | 'skip'): Sql;
  /** Follows a column that must equal one of some texts. There is at least one. */
  oneOf(values: readonly string[]): Sql;
  /** Follows a table's alias, where the planner cannot be trusted to find the index. */
  using(tables: Tables, index: IndexName | 'primary'): Sql;
  /** Ends an INSERT that updates these columns where the key is taken. */
  upsert(key: string, columns: readonly string[]): Sql;
  /** Selects each `queue` that has a row with a due time, without reading all rows. */
  queues(store: Store): Sql;

  /** Claims rows, passing over those that are locked. */
  claim(store: Store, request: ClaimRequest): Promise<ClaimedTask[]>;
  /** Extends leases, passing over rows that are locked. */
  renew(store: Store, held: readonly LeaseKey[], leaseMs: number): Promise<RenewedLease[]>;
  /** Makes those changes whose rows are unchanged and not locked, and tells which they were. */
  write(store: Store, changes: readonly RowChange[]): Promise<boolean[]>;
  /** Adds the rows whose names are free, and gives those names. */
  insert(store: Store, tasks: readonly NewTask[]): Promise<string[]>;
  /** Tells other nodes that a queue has a row due at that time. */
  announce?(store: Store, queue: string, dueAt: number): Promise<void>;
}

/** The same store, through another connection. */
export function withConnection(store: Store, connection: Connection): Store {
  return { ...store, connection };
}

/** The stores that between them see every row: on InnoDB, a caller's snapshot lacks the newer ones. */
export function snapshotsOf(store: Store): Store[] {
  return store.outside && store.dialect.locksGaps ? [store.outside, store] : [store];
}

/** Runs statements that commit together. */
export function inTransaction<T>(store: Store, work: (store: Store) => Promise<T>): Promise<T> {
  return store.connection.transaction((connection) => work(withConnection(store, connection)));
}

/** A value that no other claim, revision or node has. */
export function newToken(): string {
  return randomBytes(12).toString('hex');
}
