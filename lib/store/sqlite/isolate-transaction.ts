import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, QueryRunner } from 'typeorm';
import { SqliteConnection } from './sqlite-connection.js';
import { anotherSqliteRunner, depthOf } from '../typeorm-internals/handles.js';
import { isBelowHandler } from '../typeorm-internals/open-run.js';
import { patch, restoreAll } from '../typeorm-internals/patch.js';

type Call = (this: QueryRunner, ...values: unknown[]) => Promise<unknown>;

// A handler that awaits its own outside statement stops the whole app, so this is well below a lease.
const HANDLERS_PATIENCE = {
  ms: 5000,
  advice:
    'A runner from createQueryRunner() is outside the transactional run, and waits for its end: ' +
    'use dataSource.transaction() below the handler',
};
const APPS_PATIENCE = { advice: 'Statements from outside a transactional run wait for its end' };

const openers = new AsyncLocalStorage<object>();

/**
 * Lets a transactional run open its transaction on SQLite, in its turn. TypeORM has one runner there,
 * whose writes would commit or roll back with the run's. So the code that opens the transaction gets
 * other runners, and whatever is sent through the app's waits until the run has ended.
 */
export function isolateSqliteTransaction(
  dataSource: DataSource,
  transact: () => Promise<unknown>,
): Promise<void> {
  const { driver } = dataSource;
  const connection = SqliteConnection.of(dataSource);
  const shared = driver.createQueryRunner('master');
  // A subscriber may hold a transaction up before its BEGIN.
  const isAppBeginning = (): boolean => shared.isTransactionActive && depthOf(shared) === 0;

  return connection.forRun(async () => {
    const own: QueryRunner[] = [];
    const isOpener = (): boolean => openers.getStore() === own && !isBelowHandler();
    const afterRun =
      (original: Call): Call =>
      (...values) => {
        const call = (): Promise<unknown> => original.apply(shared, values);
        if (isOpener()) return call();
        return connection.inTurn(call, isBelowHandler() ? HANDLERS_PATIENCE : APPS_PATIENCE);
      };
    const restore = restoreAll([
      patch(shared, 'startTransaction', afterRun),
      // Not `query`: after `getStmt` it awaits no subscriber, so no run can begin in between.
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
