import type { DataSource } from 'typeorm';
import type { Connection } from '../connection.js';
import { type ConnectionLimits, PooledConnection } from './pooled-connection.js';
import { openPrivatePool } from './private-pool.js';
import { familyOf } from '../drivers/dialect-of.js';
import { SqliteConnection } from '../sqlite/sqlite-connection.js';

const CLOSING_MS = 1000;

/** A way to the app's database that its transactions and its busy pool cannot hold up. */
export interface OwnConnection {
  readonly connection: Connection;
  /** The pool behind it; SQLite has none. */
  readonly pool?: DataSource;
  close(): Promise<void>;
}

/** Opens a private pool of `size` connections or, on SQLite, takes turns on the app's only one. */
export async function openOwnConnection(
  app: DataSource,
  size: number,
  limits: Required<ConnectionLimits>,
): Promise<OwnConnection> {
  const family = familyOf(app);
  if (family === 'sqlite') return { connection: SqliteConnection.of(app), close: async () => {} };
  const pool = await openPrivatePool(app, size, limits.timeoutMs);
  return {
    connection: new PooledConnection(pool, family, limits),
    pool,
    close: () =>
      new Promise((resolve) => {
        // A silent link never confirms that it has closed, and a statement may be waiting for a lock.
        const timer = setTimeout(resolve, CLOSING_MS);
        const closed = (): void => resolve(clearTimeout(timer));
        pool.destroy().then(closed, closed);
      }),
  };
}
