import type { DataSource, DataSourceOptions } from 'typeorm';
import { databaseError } from '../connection.js';
import { familyOf } from '../drivers/dialect-of.js';

interface PoolOptions {
  readonly poolSize?: number;
  readonly extra?: { readonly max?: number; readonly connectionLimit?: number };
  readonly replication?: object;
}

const DRIVERS_POOL_SIZE = 10;

/** How many connections a DataSource's pool may open. */
export function poolSizeOf(dataSource: DataSource): number {
  const { extra, poolSize } = dataSource.options as PoolOptions;
  return Number(extra?.max ?? extra?.connectionLimit ?? poolSize ?? DRIVERS_POOL_SIZE);
}

/**
 * Opens a few connections of our own to the app's server, so that handlers which hold the app's
 * whole pool cannot starve a renewal. Everything that makes TypeORM act on start-up is turned off:
 * a clone that kept `dropSchema` would wipe the app's tables.
 */
export async function openPrivatePool(
  app: DataSource,
  size: number,
  timeoutMs: number,
): Promise<DataSource> {
  const { extra, replication } = app.options as PoolOptions;
  const limits =
    familyOf(app) === 'postgres'
      ? { max: size, min: 0, connectionTimeoutMillis: timeoutMs, allowExitOnIdle: true }
      : {
          connectionLimit: size,
          connectTimeout: timeoutMs,
          waitForConnections: true,
          queueLimit: 0,
        };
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
    extra: { ...extra, ...limits },
    replication: replication && { ...replication, slaves: [] },
  } as DataSourceOptions;
  // The app's own class, so that it is the app's copy of TypeORM that loads the driver.
  const pool = new (app.constructor as typeof DataSource)(options);
  try {
    return await pool.initialize();
  } catch (error) {
    throw databaseError(error);
  }
}
