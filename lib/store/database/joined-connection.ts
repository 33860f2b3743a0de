import type { DataSource, EntityManager } from 'typeorm';
import { dataSourceOf } from '../typeorm-internals/handles.js';
import { show } from '../../support/show.js';
import { OpenRun } from '../typeorm-internals/open-run.js';
import {
  type Connection,
  databaseError,
  type QueryResult,
  withinTransaction,
} from '../connection.js';
import { queryOn } from '../shared/pooled-connection.js';
import { familyOf } from '../drivers/dialect-of.js';
import { SqliteConnection } from '../sqlite/sqlite-connection.js';

/** Refuses anything but a manager of the scheduler's own DataSource. */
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

/** Statements inside the manager's transaction, if it has one open. */
export function joinTransaction(manager: EntityManager): Connection | undefined {
  const runner = manager.queryRunner;
  if (!runner?.isTransactionActive) return undefined;
  const dataSource = dataSourceOf(manager);
  const family = familyOf(dataSource);
  return withinTransaction((statement) => {
    // A call that was not awaited must not go on outside, statement by statement.
    if (!runner.isTransactionActive) {
      return Promise.reject(databaseError('the transaction ended before the call did'));
    }
    if (family !== 'sqlite') return queryOn(runner, family, statement);
    // These go past the runner, which guards all other statements of a run.
    const send = (): Promise<QueryResult> =>
      SqliteConnection.of(dataSource).joined.query(statement);
    return OpenRun.on(runner)?.link.send(send) ?? send();
  });
}
