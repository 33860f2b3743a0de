import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DataSource, DataSourceOptions } from 'typeorm';
import { onCleanup } from './cleanup.js';
import { administer, isSelected, serverUrl, type SqlServerName } from './servers.js';

export type DatabaseName = SqlServerName | 'sqlite';

/** A kind of database under test. */
export interface TestDatabase {
  name: DatabaseName;
  /** TypeORM's name for the driver. */
  type: SqlServerName | 'better-sqlite3';
  /** Makes an empty database, which is dropped afterwards. The options are plain JSON. */
  create(): Promise<DataSourceOptions>;
}

export const sqlite: TestDatabase = {
  name: 'sqlite',
  type: 'better-sqlite3',
  async create() {
    const folder = mkdtempSync(join(tmpdir(), 'schedule-test-'));
    onCleanup(() => rmSync(folder, { recursive: true, force: true }));
    const options = {
      type: 'better-sqlite3',
      database: join(folder, 'test.sqlite'),
      enableWAL: true,
    } as const;
    // Switching to WAL needs the file to itself, so do it before several processes open it.
    const Database = require('better-sqlite3');
    new Database(options.database).exec('PRAGMA journal_mode = WAL').close();
    return options;
  },
};

/** The database server at `url`, whose user may create databases. */
function databaseOnServer(name: SqlServerName, url: string): TestDatabase {
  return {
    name,
    type: name,
    async create() {
      const database = `schedule_test_${randomBytes(8).toString('hex')}`;
      await administer(name, url, [`CREATE DATABASE ${database}`]);
      onCleanup(() => dropDatabase(name, url, database));
      const { hostname, port, username, password } = new URL(url);
      return {
        type: name,
        host: hostname,
        port: Number(port || (name === 'postgres' ? 5432 : 3306)),
        username: decodeURIComponent(username),
        password: decodeURIComponent(password),
        database,
      };
    },
  };
}

/** Drops a database, even if connections to it are open. */
async function dropDatabase(name: SqlServerName, url: string, database: string): Promise<void> {
  const drop = `DROP DATABASE IF EXISTS ${database}`;
  if (name !== 'postgres') return administer(name, url, [drop]);
  await administer(name, url, [`${drop} WITH (FORCE)`]).catch((error) => {
    // FORCE is a syntax error on PostgreSQL 12.
    if (error.code !== '42601') throw error;
    const endSessions = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${database}'`;
    return administer(name, url, [endSessions, drop]);
  });
}

/** The databases that take part in this run. */
export const databases: TestDatabase[] = [
  ...(isSelected('sqlite') ? [sqlite] : []),
  ...(['postgres', 'mariadb', 'mysql'] as const).flatMap((name) => {
    const url = serverUrl(name);
    return url ? [databaseOnServer(name, url)] : [];
  }),
];

/** Set when Redis takes part in this run. It is shared, so give your keys a unique prefix. */
export const redisUrl: string | undefined = serverUrl('redis');

/** Defines the suite once for each database, or for those of `only` that take part. */
export function describeEachDatabase(
  title: string,
  define: (database: TestDatabase) => void,
  only?: DatabaseName[],
): void {
  const chosen = databases.filter(({ name }) => !only || only.includes(name));
  for (const database of chosen) describe(`${title} (${database.name})`, () => define(database));
  // Jest fails a file without tests.
  if (chosen.length === 0) it.skip(`${title} (none of its databases takes part)`, () => {});
}

/** An initialized DataSource, which is closed afterwards. */
export async function connect(options: DataSourceOptions): Promise<DataSource> {
  const { DataSource } = await import('typeorm');
  const dataSource = await new DataSource(options).initialize();
  onCleanup(() => dataSource.isInitialized && dataSource.destroy());
  return dataSource;
}
