import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, QueryRunner } from 'typeorm';
import { anotherSqliteRunner, depthOf } from '../typeorm-internals/handles.js';
import { isInHandler } from '../typeorm-internals/open-run.js';
import { patch, restoreAll } from '../typeorm-internals/patch.js';
import { SqliteConnection } from './sqlite-connection.js';

type Call = (this: QueryRunner, ...values: unknown[]) => Promise<unknown>;

// A handler that awaits a statement outside its run blocks the whole app, so it times out well within a lease.
const HANDLER_WAIT = {
  ms: 5000,
  advice:
    'A runner from createQueryRunner() is outside the transactional run, and waits for its end: ' +
    'use dataSource.transaction() below the handler',
};
const APP_WAIT = { advice: 'Statements from outside a transactional run wait for its end' };

const openers = new AsyncLocalStorage<object>();

/**
 * Opens a transactional run's transaction, when the connection is free. TypeORM has a single runner on
 * SQLite, so the app's writes would commit or roll back with the run's. The code that opens the
 * transaction therefore gets separate runners, and statements on the app's runner wait for the run's end.
 */
export function isolateSqliteTransaction(
  dataSource: DataSource,
  transact: () => Promise<unknown>,
): Promise<void> {
  const { driver } = dataSource;
  const connection = SqliteConnection.of(dataSource);
  const shared = driver.createQueryRunner('master');
  // A subscriber may delay the BEGIN of a transaction that the app has started.
  const isAppBeginning = (): boolean => shared.isTransactionActive && depthOf(shared) === 0;

  return connection.lendToRun(async () => {
    const own: QueryRunner[] = [];
    const isOpener = (): boolean => openers.getStore() === own && !isInHandler();
    const afterRun =
      (original: Call): Call =>
      (...values) => {
        const call = (): Promise<unknown> => original.apply(shared, values);
        if (isOpener()) return call();
        return connection.whenFree(call, isInHandler() ? HANDLER_WAIT : APP_WAIT);
      };
    const restore = restoreAll([
      patch(shared, 'startTransaction', afterRun),
      // `query` awaits subscribers before `getStmt` but not after it, so no run can begin after this wait.
      patch(shared, 'getStmt', afterRun),
      patch(driver, 'createQueryRunner', () => (): QueryRunner => {
        if (!isOpener()) return shared;
        const open = own.find(({ isTransactionActive }) => isTransactionActive);
        return open ?? own[own.push(anotherSqliteRunner(shared, driver)) - 1]!;
      }),
    ]);
    await openers.run(own, transact).finally(restore);
  }, isAppBeginning);
}
