import type { DataSource, EntityManager, QueryRunner } from 'typeorm';
import { show } from '../../support/show.js';
import { databaseError, withinTransaction } from '../connection.js';
import type { CommitListener, Store } from '../store.js';
import { dataSourceOf } from '../typeorm-internals/handles.js';
import { watchTransaction } from '../typeorm-internals/transaction-end.js';

/** What follows the commit of each runner's open transaction. One subscriber serves all of its calls. */
const commitListeners = new WeakMap<QueryRunner, CommitListener[]>();

/** Throws unless `manager` is a manager of the scheduler's own DataSource. */
export function checkManager(manager: unknown, dataSource: DataSource): EntityManager {
  const owner = typeof manager === 'object' && manager && dataSourceOf(manager as EntityManager);
  if (!owner) throw new Error(`manager must be a TypeORM EntityManager, got ${show(manager)}`);
  if (owner !== dataSource) {
    throw new Error(
      "the manager belongs to another DataSource than the scheduler's tables, so they cannot share a transaction",
    );
  }
  return manager as EntityManager;
}

/** The store inside the manager's transaction, if it has one open. */
export function joinTransaction(store: Store, manager: EntityManager): Store | undefined {
  const { driver } = store.dialect;
  const runner = manager.queryRunner;
  if (!runner?.isTransactionActive) return undefined;
  const connection = withinTransaction((statement) => {
    // Otherwise a call that was not awaited would go on after the transaction, committing each statement.
    if (!runner.isTransactionActive) {
      return Promise.reject(databaseError('the transaction ended before the call did'));
    }
    return driver.queryJoined?.(runner, statement) ?? driver.query(runner, statement);
  });
  return { ...store, connection, afterCommit: (listener) => afterCommit(runner, listener) };
}

async function afterCommit(runner: QueryRunner, listener: CommitListener): Promise<void> {
  // A call that was not awaited may find its transaction ended.
  if (!runner.isTransactionActive) return listener();
  const known = commitListeners.get(runner);
  if (known) return void known.push(listener);
  const listeners = [listener];
  commitListeners.set(runner, listeners);
  watchTransaction(runner, {
    async afterEnd(isCommitted) {
      commitListeners.delete(runner);
      if (isCommitted) await Promise.all(listeners.map((each) => each()));
    },
  });
}
