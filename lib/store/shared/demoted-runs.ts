import type { DataSource } from 'typeorm';
import { databaseError } from '../connection.js';
import type { RunConnection } from '../driver.js';
import { dataSourceOf } from '../typeorm-internals/handles.js';

/** The DataSources in whose pool a run has found a connection to a read-only server. */
const failedOver = new WeakSet<DataSource>();

/**
 * Lets a transactional run find out that its connection leads to a demoted primary. The first run
 * asks only after it has failed. The pool may hold more such connections, and each would cost a task
 * a loss, so later runs ask before their handlers begin.
 */
export async function watchForDemotion(
  connection: RunConnection,
  isReadOnly: () => Promise<boolean>,
): Promise<void> {
  const app = dataSourceOf(connection.runner);
  connection.isReadOnly = async () => {
    if (!(await isReadOnly())) return false;
    failedOver.add(app);
    return true;
  };
  if (failedOver.has(app) && (await isReadOnly())) {
    throw databaseError('the connection leads to a read-only server');
  }
}
