import type { DataSource, DataSourceOptions } from 'typeorm';
import { withDeadline } from '../../support/deadline.js';
import { databaseError } from '../connection.js';
import type { Driver } from '../driver.js';
import { PooledConnection, type PoolSettings, queryOn } from './pooled-connection.js';

interface PoolOptions {
  readonly poolSize?: number;
  readonly extra?: { readonly max?: number; readonly connectionLimit?: number };
  readonly replication?: object;
}

const DEFAULT_POOL_SIZE = 10;
const CLOSE_TIMEOUT_MS = 1000;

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
    query: (runner, statement) => queryOn(runner, statement, settings.numbersParameters),
    closeSocket: settings.closeSocket,
  };
}

/**
 * Opens a second pool to the app's server, so that handlers which hold the app's whole pool cannot
 * starve a lease renewal. Every option that makes TypeORM act on start-up is turned off: a copy that
 * kept `dropSchema` would wipe the app's tables.
 */
export async function openPrivatePool(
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
