import { errorCode, queryOn, type QueryResult } from '../connection.js';
import type { Driver } from '../driver.js';
import { sql } from '../sql.js';
import type { Store } from '../store.js';
import { dataSourceOf, type SqliteHandle, sqliteHandleOf } from '../typeorm-internals/handles.js';
import { OpenRun } from '../typeorm-internals/open-run.js';
import { isolateSqliteTransaction } from './isolate-transaction.js';
import { SqliteConnection } from './sqlite-connection.js';

/** Connections and transactions on SQLite, where the scheduler shares the app's only connection. */
export const driver: Driver = {
  hasOneConnection: true,
  poolSize: () => 1,
  connect: (app) => SqliteConnection.of(app),
  openOwn: async (app) => ({ connection: SqliteConnection.of(app), close: async () => {} }),
  query: (runner, statement) => queryOn(runner, statement.render(false)),
  queryJoined(runner, statement) {
    const send = (): Promise<QueryResult> =>
      SqliteConnection.of(dataSourceOf(runner)).joined.query(statement);
    // The statement bypasses the runner, so in a run it must be passed through the run's guard.
    return OpenRun.on(runner)?.connection.send(send) ?? send();
  },
  takeWriteLock,
  runs: {
    findInternals: (runner) => ({
      'Driver.databaseConnection':
        typeof sqliteHandleOf(dataSourceOf(runner))?.inTransaction === 'boolean',
      [`${runner.constructor.name}.getStmt`]: typeof Reflect.get(runner, 'getStmt') === 'function',
    }),
    isolate: isolateSqliteTransaction,
    async beforeHandler(connection, store) {
      await takeWriteLock(store).catch((error: unknown) => {
        // Another process kept the write lock, which is no more the task's fault than an outage is.
        connection.isBroken = errorCode(error) === 'SQLITE_BUSY';
        throw error;
      });
    },
    isInTransaction: async ({ client }) => (client as SqliteHandle).inTransaction,
    // TypeORM never releases a runner on SQLite, so a lazy relation would go on using the run's.
    afterEnd: (runner) => Object.assign(runner, { isReleased: true }),
  },
};

/** Takes the write lock. A transaction that has already read cannot wait for it, so this comes first. */
export function takeWriteLock(store: Pick<Store, 'connection' | 'tables'>): Promise<unknown> {
  return store.connection.query(sql`DELETE FROM ${store.tables.version} WHERE 1 = 0`);
}
