// Locks `scheduler_task` from a connection of its own, as a migration or a backup does.
import type { DataSourceOptions } from 'typeorm';
import type { OwnServer } from '../support/own-server.js';
import { openSession } from '../support/servers.js';
import { waitFor } from '../support/wait.js';

/** Under `share`, reads go on. */
export type LockMode = 'exclusive' | 'share';

/** Resolves once the lock is held, with the function that releases it. */
export type LockTable = (database: DataSourceOptions, mode: LockMode) => Promise<() => unknown>;

const STATEMENTS = {
  postgres: {
    exclusive: 'BEGIN; LOCK TABLE scheduler_task IN ACCESS EXCLUSIVE MODE',
    share: 'BEGIN; LOCK TABLE scheduler_task IN SHARE MODE',
  },
  mysql: {
    exclusive: 'LOCK TABLES scheduler_task WRITE',
    share: 'LOCK TABLES scheduler_task READ',
  },
};

export function lockOnServer({ name, url }: OwnServer): LockTable {
  return async ({ database }, mode) => {
    const session = await openSession(name, new URL(`/${String(database)}`, url).href);
    await session.query(STATEMENTS[name === 'postgres' ? name : 'mysql'][mode]);
    return () => session.close();
  };
}

/** SQLite's only lock is on all writes to the file, so it has no exclusive mode. */
export const lockOnSqlite: LockTable = async ({ database }) => {
  const Database = require('better-sqlite3');
  // A timeout would block the event loop, in which the other targets' proxies run.
  const connection = new Database(database, { timeout: 0 });
  const tryLock = () => {
    try {
      return connection.exec('BEGIN IMMEDIATE');
    } catch (error) {
      if (!(error as { code: string }).code.startsWith('SQLITE_BUSY')) throw error;
    }
  };
  await waitFor(tryLock, "SQLite's write lock");
  return () => connection.close();
};
