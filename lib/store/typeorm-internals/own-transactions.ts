// TypeORM keeps no async context for the transactions that an app opens itself, so these patches do.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { patch, type Restore } from './patch.js';

type Transaction = (this: EntityManager, ...values: unknown[]) => Promise<unknown>;

/** Holds the function that tells whether a transaction around the calling code is still open. */
const transactions = new AsyncLocalStorage<() => boolean>();

/** Whether the calling code is in a watched transaction that has not ended. */
export function isInOwnTransaction(): boolean {
  return transactions.getStore()?.() === true;
}

/** Watches each `dataSource.transaction` for which `isWatched` is true, so the rest of the app pays nothing. */
export function watchCallbacks(dataSource: DataSource, isWatched: () => boolean): Restore {
  return patch<Transaction>(
    dataSource.manager,
    'transaction',
    (transaction) =>
      function (...values) {
        if (!isWatched()) return transaction.apply(this, values);
        let isOpen = true;
        return transactions
          .run(
            () => isOpen,
            () => transaction.apply(this, values),
          )
          .finally(() => (isOpen = false));
      },
  );
}

/** The same for `startTransaction` of a new query runner. Its caller is in the transaction, and no parallel code. */
export function watchRunners(dataSource: DataSource, isWatched: () => boolean): Restore {
  type Create = DataSource['createQueryRunner'];
  return patch<Create>(dataSource, 'createQueryRunner', (create) => (mode) => {
    const runner = create.call(dataSource, mode);
    if (!isWatched()) return runner;
    patch<QueryRunner['startTransaction']>(runner, 'startTransaction', (start) => (level) => {
      const isOuterOpen = isInOwnTransaction() ? transactions.getStore() : undefined;
      transactions.enterWith(
        () => (runner.isTransactionActive && !runner.isReleased) || isOuterOpen?.() === true,
      );
      return start.call(runner, level);
    });
    return runner;
  });
}
