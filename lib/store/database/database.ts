import type { DataSource, EntityManager } from 'typeorm';
import { Announcements } from '../postgres/announcements.js';
import type { Connection } from '../connection.js';
import { checkManager, joinTransaction } from './joined-connection.js';
import { openOwnConnection, type OwnConnection } from '../shared/pooled-driver.js';
import { PooledConnection } from '../shared/pooled-connection.js';
import { familyOf } from '../drivers/dialect-of.js';
import { type Sql, sql } from '../sql.js';
import { SqliteConnection } from '../sqlite/sqlite-connection.js';
import { mysql } from '../mysql/dialect.js';
import { postgres } from '../postgres/dialect.js';
import { sqlite, takeWriteLock } from '../sqlite/dialect.js';
import { RunTransactions } from './run-transactions.js';
import { prepareTables } from '../migrations/prepare.js';
import { type Store, withConnection } from '../store.js';
import { type TableOptions, tablesOf } from '../tables.js';
import { Integration, type TransactionSources } from '../typeorm-internals/integration.js';
import { OpenRun } from '../typeorm-internals/open-run.js';

/** What the store needs of the module's options. */
export interface DatabaseOptions extends TableOptions, TransactionSources {
  readonly namespace: string;
  readonly createTables: boolean;
  readonly lease: number;
  readonly pollInterval: number;
  readonly history: { readonly keep: Store['history'] };
  /** Stands in for the database's clock. */
  readonly clock?: () => number;
}

/** A transaction of the caller that a call has joined. */
export interface Joined {
  readonly store: Store;
  /** Whether it is still open. */
  readonly isOpen: () => boolean;
}

const DIALECTS = { postgres, mysql, sqlite };

// The loop, the settles, the renewals, the refresh and the listener never wait for each other.
const OWN_CONNECTIONS = 5;
const SHORTEST_TIMEOUT_MS = 2000;

/** The scheduler's ways into the app's database. */
export class Database {
  /** For the engine's own statements, which neither a busy pool nor a silent link may hold up. */
  readonly own: Store;
  /** For users' reads. They join the caller's open transaction, which may hold the only connection. */
  readonly reads: Store;
  readonly transactions: RunTransactions;
  private readonly integration: Integration;
  private isClosed = false;

  private constructor(
    private readonly dataSource: DataSource,
    /** For users' calls, which share the app's pool and its patience. */
    readonly shared: Store,
    private readonly pool: OwnConnection,
    options: DatabaseOptions,
  ) {
    this.own = withConnection(shared, pool.connection);
    this.reads = withConnection(shared, {
      query: (statement) => this.connectionForReads().query(statement),
      transaction: (work) => this.connectionForReads().transaction(work),
    });
    const silenceMs = timeoutOf(options);
    this.integration = new Integration(dataSource, options);
    this.transactions = new RunTransactions(dataSource, shared, silenceMs, this.integration);
  }

  /** Checks the driver, the server and the tables, and makes or upgrades the tables if it may. */
  static async open(dataSource: DataSource, options: DatabaseOptions): Promise<Database> {
    const family = familyOf(dataSource);
    const dialect = DIALECTS[family];
    const { namespace, clock } = options;
    const timeoutMs = timeoutOf(options);
    const connect = (silenceMs: number): Connection =>
      family === 'sqlite'
        ? SqliteConnection.of(dataSource)
        : new PooledConnection(dataSource, family, { silenceMs });
    const shared: Store = {
      connection: connect(Math.max(options.lease, timeoutMs)),
      dialect,
      tables: tablesOf(dataSource, options),
      namespace,
      now: () => (clock ? manualTime(clock(), family === 'postgres') : dialect.now),
      history: options.history.keep,
      announceWithinMs: 2 * options.pollInterval,
    };
    // A node that freezes in a step must lose the table's lock before the others lose their leases.
    await prepareTables(connect(timeoutMs), family, shared.tables, options.createTables);
    const pool = await openOwnConnection(dataSource, OWN_CONNECTIONS, {
      timeoutMs,
      silenceMs: timeoutMs,
    });
    return new Database(dataSource, shared, pool, options);
  }

  /**
   * The transaction that a user's call belongs in: that of the manager it gives, else that of its
   * transactional run, else a transaction library's. Refuses a manager of another database.
   */
  join(given?: unknown): Joined | undefined {
    const named = given == null ? undefined : checkManager(given, this.dataSource);
    const manager = named?.queryRunner ? named : this.integration.ambientManager();
    const run = OpenRun.of(this.dataSource, manager?.queryRunner);
    if (run) return this.joinRun(run);
    const store = manager && this.within(manager);
    return store && { store, isOpen: () => manager.queryRunner?.isTransactionActive === true };
  }

  /** Whether the calling code is in the open transaction of a transactional run. */
  isInRun(): boolean {
    return OpenRun.of(this.dataSource)?.isOpen === true;
  }

  /** A way to hear of tasks that other nodes make, where the database has one. */
  announcements(onDue: (queue: string, dueAt: number) => void): Announcements | undefined {
    const { pool } = this.pool;
    return pool && this.own.dialect.announce && new Announcements(pool, this.own, onDue);
  }

  /** Closes the private pool. The app's DataSource stays open. */
  close(): Promise<void> {
    this.isClosed = true;
    this.integration.close();
    return this.pool.close();
  }

  private connectionForReads(): Connection {
    const joined = this.join();
    return (joined?.isOpen() ? joined.store : this.shared).connection;
  }

  /** A call may outlive its run, and then fares as the app's own statements do. */
  private joinRun(run: OpenRun): Joined {
    const inside = run.isOpen ? this.within(run.manager) : undefined;
    const use = <T>(call: (connection: Connection) => Promise<T>): Promise<T> =>
      run.join((runner) => call((runner && inside ? inside : this.shared).connection));
    const store = withConnection(inside ?? this.shared, {
      inTransaction: inside !== undefined,
      query: (statement) => use((connection) => connection.query(statement)),
      transaction: (work) => use((connection) => connection.transaction(work)),
    });
    return { store, isOpen: () => inside !== undefined && !run.hasEnded };
  }

  private within(manager: EntityManager): Store | undefined {
    const connection = joinTransaction(manager);
    if (connection === undefined) return undefined;
    const store = withConnection(this.shared, connection);
    if (store.dialect.family !== 'sqlite')
      return this.isClosed ? store : { ...store, outside: this.own };
    return withConnection(store, {
      ...connection,
      transaction: (work) => takeWriteLock(store).then(() => work(connection)),
    });
  }
}

/** A renewal that gets no reply by then still has time for a second try. */
function timeoutOf({ lease }: DatabaseOptions): number {
  return Math.max(Math.ceil(lease / 3), SHORTEST_TIMEOUT_MS);
}

function manualTime(time: number, needsType: boolean): Sql {
  return needsType ? sql`${time}::bigint` : sql`${time}`;
}
