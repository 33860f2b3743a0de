import type { DataSource, EntityManager } from 'typeorm';
import { type Connection, switching } from '../connection.js';
import type { Listener, OnDue } from '../dialect.js';
import type { OwnConnection } from '../driver.js';
import { dialectOf } from '../drivers/dialect-of.js';
import { prepareTables } from '../migrations/prepare.js';
import { TableKeeper } from '../migrations/table-keeper.js';
import type { Store } from '../store.js';
import { type TableOptions, tablesOf } from '../tables.js';
import { engineGrants } from '../trial/grants.js';
import { interceptDrops } from '../typeorm-internals/drops.js';
import { Integration, type TransactionSources } from '../typeorm-internals/integration.js';
import { OpenRun } from '../typeorm-internals/open-run.js';
import {
  isInOwnTransaction,
  watchCallbacks,
  watchRunners,
} from '../typeorm-internals/own-transactions.js';
import { type Restore, restoreAll } from '../typeorm-internals/patch.js';
import { ConnectionQueue } from './connection-queue.js';
import { checkManager, joinTransaction } from './joined-connection.js';
import { PoolShare } from './pool-share.js';
import { RunTransactions } from './run-transactions.js';

/** The module's options that the store uses. */
export interface DatabaseOptions extends TableOptions, TransactionSources {
  readonly namespace: string;
  readonly createTables: boolean;
  readonly lease: number;
  readonly statementTimeout: number;
  readonly pollInterval: number;
  readonly history: { readonly keep: Store['history'] };
  /** The test kit's clock, which replaces the database's. */
  readonly clock?: () => number;
}

/** Where the statements of a user's call go. */
export interface CallTarget {
  readonly store: Store;
  /** Whether the caller's transaction, if the call joined one, is still open. */
  readonly isOpen: () => boolean;
}

// The poller, completions, renewals, the reconciler and the listener get one each, so that none waits.
const ENGINE_CONNECTIONS = 5;
const QUEUED_CONNECTIONS = 2;

/** Holds the scheduler's connections to the app's database, and picks the right one for a call. */
export class Database {
  /** The store for the engine's statements, which a busy pool or a dead connection must not block. */
  readonly own: Store;
  /**
   * The store for probes and checkpoints, which must neither drain nor wait for the app's pool. They
   * queue for a few connections of the private pool, so that they cannot hold up the engine either.
   */
  readonly queued: Store;
  /** The store for users' reads: the caller's open transaction, which may hold the only connection, or `queued`. */
  readonly reads: Store;
  /** The store for users' calls, which share the app's pool and its timeouts. */
  readonly shared: Store;
  readonly transactions: RunTransactions;
  readonly keeper: TableKeeper;
  private readonly integration: Integration;
  private readonly ignoreDrops: Restore;
  private stopWatching?: Restore;
  private isClosed = false;

  private constructor(
    private readonly dataSource: DataSource,
    app: Store,
    private readonly ownConnection: OwnConnection,
    options: DatabaseOptions,
  ) {
    const { ddl, driver } = app.dialect;
    const keeper = (this.keeper = new TableKeeper(ddl, engineGrants(app.tables, ddl), () => {
      const { connection } = this.isClosed ? app : ownConnection;
      return prepareTables({ ...app, connection }, options.createTables);
    }));
    this.ignoreDrops = interceptDrops(dataSource, (drop) => keeper.aroundDrop(drop));
    this.own = { ...app, connection: keeper.keep(ownConnection.connection) };
    const timeoutMs = options.statementTimeout;
    const share = new PoolShare(
      driver.poolSize(dataSource),
      driver.poolWaitLimit?.(dataSource) ?? Infinity,
    );
    const calls = driver.hasOneConnection ? app.connection : share.forCalls(app.connection);
    const shared = (this.shared = { ...app, connection: keeper.keepFilled(calls) });
    const queue = keeper.keepFilled(
      new ConnectionQueue(QUEUED_CONNECTIONS, timeoutMs).wrap(ownConnection.connection),
    );
    const queued = switching(() =>
      this.isClosed || !ownConnection.pool ? shared.connection : queue,
    );
    this.queued = { ...shared, connection: queued };
    const connection = switching(() => {
      const target = this.targetOf();
      return target.isOpen() ? target.store.connection : queued;
    });
    this.reads = { ...shared, connection };
    this.integration = new Integration(dataSource, driver, options);
    this.transactions = new RunTransactions(dataSource, shared, share, timeoutMs, this.integration);
  }

  /** Checks the driver, the server and the tables, and creates or upgrades the tables if allowed. */
  static async open(dataSource: DataSource, options: DatabaseOptions): Promise<Database> {
    const dialect = dialectOf(dataSource);
    const { driver, ddl } = dialect;
    const { namespace, clock } = options;
    const timeoutMs = options.statementTimeout;
    const connection = driver.connect(dataSource, Math.max(options.lease, timeoutMs));
    // The names get their schema, since the app may change the search path, as for each tenant.
    const schema = await driver.findSchema?.(
      connection,
      tablesOf(dataSource, ddl, options).version,
    );
    const shared: Store = {
      connection,
      maxStatementBytes: (await driver.maxStatementBytes?.(connection)) ?? Infinity,
      dialect,
      tables: tablesOf(dataSource, ddl, options, schema),
      namespace,
      now: () => (clock ? dialect.timeParameter(clock()) : dialect.now),
      history: options.history.keep,
      notifyWithinMs: 2 * options.pollInterval,
    };
    // A node that freezes in a step must lose the table's lock before the others lose their leases.
    const booting = { ...shared, connection: driver.connect(dataSource, timeoutMs) };
    await prepareTables(booting, options.createTables);
    const own = await driver.openOwn(
      dataSource,
      ENGINE_CONNECTIONS + QUEUED_CONNECTIONS,
      timeoutMs,
    );
    return new Database(dataSource, shared, own, options);
  }

  /**
   * Finds the transaction for a user's call: that of the given manager, else that of the current
   * transactional run, else a transaction library's. Without one, the call uses the app's pool.
   * Throws for a manager of another DataSource.
   */
  targetOf(given?: unknown): CallTarget {
    const named = given == null ? undefined : checkManager(given, this.dataSource);
    const manager = named?.queryRunner ? named : this.integration.ambientManager();
    const run = OpenRun.of(this.dataSource, manager?.queryRunner);
    if (run) return this.joinRun(run);
    const store = manager && this.within(manager);
    if (!store) return { store: this.shared, isOpen: () => false };
    return { store, isOpen: () => manager.queryRunner?.isTransactionActive === true };
  }

  /** The store for a user's call that must neither join a transaction nor wait for the app's pool. */
  get apart(): Store {
    return this.isClosed ? this.shared : this.own;
  }

  /** Whether the calling code is in the open transaction of a transactional run. */
  isInRun(): boolean {
    return OpenRun.of(this.dataSource)?.isOpen === true;
  }

  /** Has `isInTransaction` also notice each transaction that the app begins while `isWatched` is true. */
  watchTransactions(isWatched: () => boolean): void {
    // A single connection has one runner for all code, and our statements wait for its transaction.
    const watchers = this.own.dialect.driver.hasOneConnection
      ? [watchCallbacks]
      : [watchCallbacks, watchRunners];
    this.stopWatching = restoreAll(watchers.map((watch) => watch(this.dataSource, isWatched)));
  }

  /** Whether the calling code is in an open transaction: a run's, a library's, or a watched one. */
  isInTransaction(): boolean {
    return this.targetOf().isOpen() || isInOwnTransaction();
  }

  /** Creates a listener for tasks that other nodes schedule, if the database has notifications. */
  createListener(onDue: OnDue): Listener | undefined {
    const pool = (): DataSource => this.ownConnection.pool as DataSource;
    return this.own.dialect.createListener?.(pool, this.own, onDue);
  }

  /** Closes the private pool. The app's DataSource stays open. */
  close(): Promise<void> {
    this.isClosed = true;
    this.ignoreDrops();
    this.stopWatching?.();
    this.integration.close();
    return this.ownConnection.close();
  }

  /** A call that outlives its run is treated like the app's own statements: see `OpenRun.afterEnd`. */
  private joinRun(run: OpenRun): CallTarget {
    const inside = run.isOpen ? this.within(run.manager) : undefined;
    const use = <T>(call: (connection: Connection) => Promise<T>): Promise<T> =>
      run.join((runner) => call((runner && inside ? inside : this.shared).connection));
    const connection: Connection = {
      inTransaction: inside !== undefined,
      query: (statement) => use((on) => on.query(statement)),
      transaction: (work) => use((on) => on.transaction(work)),
    };
    const store = { ...(inside ?? this.shared), connection };
    return { store, isOpen: () => inside !== undefined && !run.hasEnded };
  }

  private within(manager: EntityManager): Store | undefined {
    const store = joinTransaction(this.shared, manager);
    if (store === undefined) return undefined;
    const { driver } = store.dialect;
    const transaction: Connection['transaction'] = async (work) => {
      await driver.takeWriteLock?.(store);
      return work(store.connection);
    };
    const outside = driver.hasOneConnection || this.isClosed ? undefined : this.own;
    return { ...store, connection: { ...store.connection, transaction }, outside };
  }
}
