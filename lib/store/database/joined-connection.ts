import type { DataSource, EntityManager } from 'typeorm';
import { show } from '../../support/show.js';
import { databaseError, withinTransaction } from '../connection.js';
import type { Store } from '../store.js';
import { dataSourceOf } from '../typeorm-internals/handles.js';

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
  return { ...store, connection };
}
