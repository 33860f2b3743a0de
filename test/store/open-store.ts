import type { DataSourceOptions } from 'typeorm';
import { TypeOrmLockProvider } from '../../lib/locks/sql/typeorm-lock-provider.js';
import { parseSettings } from '../../lib/runtime/settings.js';
import { Database, type DatabaseOptions } from '../../lib/store/database/database.js';
import { onCleanup } from '../support/cleanup.js';
import { connect } from '../support/databases.js';

/** The store with no engine above it, on a DataSource of its own. */
export async function openStore(options: DataSourceOptions, more: Partial<DatabaseOptions> = {}) {
  const dataSource = await connect(options);
  const database = await Database.open(dataSource, {
    ...parseSettings({ lease: more.lease }, false),
    ...more,
  });
  onCleanup(() => database.close());
  return { dataSource, database, store: database.own };
}

/** The table of named locks, on a manual clock. */
export async function openLockTable(options: DataSourceOptions, clock: () => number) {
  const settings = { timeout: 10_000, sweepInterval: 60_000, clock };
  const provider = new TypeOrmLockProvider(await connect(options), settings);
  await provider.open();
  onCleanup(() => provider.close());
  return provider;
}
