import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, EntityManager } from 'typeorm';
import { patch, type Restore } from './patch.js';

type Transaction = (this: EntityManager, ...values: unknown[]) => Promise<unknown>;

const callbacks = new AsyncLocalStorage<{ isOpen: boolean }>();

/**
 * Marks the callbacks of `dataSource.transaction`, for which TypeORM keeps no context. Calls for which
 * `isWatched` is false are left as they are, so the rest of the app pays nothing.
 */
export function watchOwnTransactions(dataSource: DataSource, isWatched: () => boolean): Restore {
  return patch<Transaction>(
    dataSource.manager,
    'transaction',
    (transaction) =>
      function (...values) {
        if (!isWatched()) return transaction.apply(this, values);
        const callback = { isOpen: true };
        return callbacks
          .run(callback, () => transaction.apply(this, values))
          .finally(() => (callback.isOpen = false));
      },
  );
}

/** Whether the calling code is in the callback of a watched transaction that has not ended. */
export function isInOwnTransaction(): boolean {
  return callbacks.getStore()?.isOpen === true;
}
