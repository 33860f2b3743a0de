import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, QueryRunner } from 'typeorm';
import { patch, type Restore } from './patch.js';

/** The phase before a run has its transaction, when only the opening code holds the connection. */
export interface Opening {
  hasTransaction: boolean;
  /** Whether a connection was released before the transaction began, and did not answer. */
  isBroken: boolean;
}

const openings = new AsyncLocalStorage<Opening>();

/** Calls the code that opens a transaction, and records in `opening` whether its connection broke. */
export function whileOpening<T>(opening: Opening, open: () => T): T {
  return openings.run(opening, open);
}

/** Distinguishes a database outage from an `openTransaction` or a subscriber that throws. */
export function watchOpenings(dataSource: DataSource): Restore {
  type Create = DataSource['createQueryRunner'];
  return patch<Create>(dataSource, 'createQueryRunner', (create) => (mode) => {
    const runner = create.call(dataSource, mode);
    const opening = openings.getStore();
    if (opening && !opening.hasTransaction) pingBeforeRelease(runner, opening);
    return runner;
  });
}

function pingBeforeRelease(runner: QueryRunner, opening: Opening): void {
  patch<QueryRunner['release']>(runner, 'release', (release) => async () => {
    if (!opening.hasTransaction)
      await runner.query('SELECT 1').catch(() => (opening.isBroken = true));
    await release.call(runner);
  });
}
