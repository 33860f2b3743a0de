import type { Driver } from '../driver.js';
import { AppPool, type AppPoolSettings, poolSize, poolWaitLimit } from './app-pool.js';
import { PooledConnection, type TransactionSettings } from './pooled-connection.js';
import { PrivatePool, type PrivatePoolSettings } from './private-pool.js';

/** The part of a `Driver` that all databases with a pool share. */
export function pooledDriver(
  settings: AppPoolSettings & PrivatePoolSettings & TransactionSettings,
): Omit<Driver, 'runs'> {
  return {
    poolSize,
    poolWaitLimit,
    connect: (app, idleTimeoutMs) =>
      new PooledConnection(new AppPool(app, settings), settings, idleTimeoutMs),
    async openOwn(app, size, timeoutMs) {
      const pool = await PrivatePool.open(app, settings, size, timeoutMs);
      return {
        connection: new PooledConnection(pool, settings, timeoutMs),
        get pool() {
          return pool.dataSource;
        },
        close: () => pool.close(),
      };
    },
    query: settings.query,
    closeSocket: settings.closeSocket,
  };
}
