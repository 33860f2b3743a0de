import type { DataSource, DataSourceOptions } from 'typeorm';
import { withDeadline } from '../../support/deadline.js';
import {
  type Connection,
  databaseError,
  errorCode,
  queryEach,
  type QueryResult,
  withinTransaction,
} from '../connection.js';
import type { Driver } from '../driver.js';
import { raw, type Sql } from '../sql.js';

/** What differs between the pools of PostgreSQL and MySQL. */
interface PoolSettings {
  readonly query: Driver['query'];
  /** The driver's options for a private pool. */
  options(size: number, connectTimeoutMs: number): object;
  /** The statements that begin a READ COMMITTED transaction, with a limit on its idle time. */
  begin(idleTimeoutMs: number): Sql[];
  /** The statement that undoes the settings of `begin`, if they outlast the transaction. */
  readonly restore?: Sql;
  readonly deadlockCode: string;
  closeSocket(this: void, client: unknown): void;
  /** Whether TypeORM itself discards a client whose socket is closed, which must not be released. */
  readonly discardsClosedClients?: boolean;
}

interface PoolOptions {
  readonly poolSize?: number;
  readonly extra?: { readonly max?: number; readonly connectionLimit?: number };
  readonly replication?: object;
}

const DEFAULT_POOL_SIZE = 10;
const CLOSE_TIMEOUT_MS = 1000;
const DEADLOCK_ATTEMPTS = 5;

/** The part of a `Driver` that all databases with a pool share. */
export function pooledDriver(settings: PoolSettings): Omit<Driver, 'runs'> {
  return {
    poolSize(app) {
      const { extra, poolSize } = app.options as PoolOptions;
      return Number(extra?.max ?? extra?.connectionLimit ?? poolSize ?? DEFAULT_POOL_SIZE);
    },
    connect: (app, idleTimeoutMs) => new PooledConnection(app, settings, idleTimeoutMs),
    async openOwn(app, size, timeoutMs) {
      const pool = await openPrivatePool(app, settings, size, timeoutMs);
      return {
        connection: new PooledConnection(pool, settings, timeoutMs, timeoutMs),
        pool,
        // A dead connection never confirms that it has closed, and a statement may be awaiting a lock.
        close: () => withDeadline(pool.destroy(), CLOSE_TIMEOUT_MS, () => {}).catch(() => {}),
      };
    },
    query: settings.query,
    closeSocket: settings.closeSocket,
  };
}

/**
 * Opens a second pool to the app's server, so that handlers which hold the app's whole pool cannot
 * starve a lease renewal. Every option that makes TypeORM act on start-up is turned off: a copy that
 * kept `dropSchema` would wipe the app's tables.
 */
async function openPrivatePool(
  app: DataSource,
  settings: PoolSettings,
  size: number,
  timeoutMs: number,
): Promise<DataSource> {
  const { extra, replication } = app.options as PoolOptions;
  const options = {
    ...app.options,
    entities: [],
    subscribers: [],
    migrations: [],
    migrationsRun: false,
    synchronize: false,
    dropSchema: false,
    installExtensions: false,
    cache: false,
    logging: false,
    logger: undefined,
    maxQueryExecutionTime: undefined,
    poolSize: size,
    extra: { ...extra, ...settings.options(size, timeoutMs) },
    replication: replication && { ...replication, slaves: [] },
  } as DataSourceOptions;
  // The app's own class is used, so that the app's copy of TypeORM loads the driver.
  const pool = new (app.constructor as typeof DataSource)(options);
  return pool.initialize().catch((error: unknown) => Promise.reject(databaseError(error)));
}

/** Runs statements on a PostgreSQL, MySQL or MariaDB pool, always on the primary. */
class PooledConnection implements Connection {
  constructor(
    private readonly pool: DataSource,
    private readonly settings: PoolSettings,
    /** The server ends a transaction that idles this long, so a frozen node cannot keep rows locked. */
    private readonly idleTimeoutMs: number,
    /** A statement without a reply after this long fails, and its socket is closed. */
    private readonly replyTimeoutMs = Infinity,
  ) {}

  query(statement: Sql): Promise<QueryResult> {
    return this.borrow((query) => query(statement));
  }

  async transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.borrow((query, close) => this.transact(query, close, work));
      } catch (error) {
        const isDeadlock = errorCode(error) === this.settings.deadlockCode;
        if (!isDeadlock || attempt === DEADLOCK_ATTEMPTS) throw error;
      }
    }
  }

  private async transact<T>(
    query: Connection['query'],
    close: () => void,
    work: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    const connection = withinTransaction(query);
    try {
      await queryEach(connection, this.settings.begin(this.idleTimeoutMs));
      const result = await work(connection);
      await query(raw('COMMIT'));
      return result;
    } catch (error) {
      await query(raw('ROLLBACK')).catch(close);
      throw error;
    } finally {
      if (this.settings.restore) await query(this.settings.restore).catch(close);
    }
  }

  private async borrow<T>(
    use: (query: Connection['query'], close: () => void) => Promise<T>,
  ): Promise<T> {
    const { closeSocket, discardsClosedClients } = this.settings;
    const runner = this.pool.createQueryRunner('master');
    const connecting = runner.connect() as Promise<unknown>;
    const client = await this.awaitReply(connecting).catch((error: unknown) => {
      // A connection that arrives after the timeout must go back to the pool.
      connecting.then(() => runner.release()).catch(() => {});
      throw databaseError(error);
    });
    let isClosed = false;
    const close = (): void => {
      if (!isClosed) closeSocket(client);
      isClosed = true;
    };
    const query = (statement: Sql): Promise<QueryResult> =>
      isClosed
        ? Promise.reject(databaseError('the connection was closed'))
        : this.awaitReply(this.settings.query(runner, statement), close);
    try {
      return await use(query, close);
    } finally {
      if (!(isClosed && discardsClosedClients)) await runner.release();
    }
  }

  private awaitReply<T>(reply: Promise<T>, onTimeout?: () => void): Promise<T> {
    return withDeadline(reply, this.replyTimeoutMs, () => {
      onTimeout?.();
      throw databaseError(`no reply within ${this.replyTimeoutMs} ms`);
    });
  }
}
