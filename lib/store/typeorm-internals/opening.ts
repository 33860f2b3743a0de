import { AsyncLocalStorage } from 'node:async_hooks';
import type { DataSource, QueryRunner } from 'typeorm';
import { patch, type Restore } from './patch.js';

/** The time before a run has its transaction, when only the code that opens it has the connection. */
export interface Opening {
  isOver: boolean;
  /** A connection was given back without a transaction and did not answer, or SQLite stayed locked. */
  isBroken: boolean;
}

const openings = new AsyncLocalStorage<Opening>();

/** Calls the code that opens a transaction, and notes in `opening` what became of its connection. */
export function during<T>(opening: Opening, open: () => T): T {
  return openings.run(opening, open);
}

/** Tells a database that is away from an `openTransaction` or a subscriber that throws. */
export function watchOpenings(dataSource: DataSource): Restore {
  return patch<DataSource['createQueryRunner']>(
    dataSource,
    'createQueryRunner',
    (create) => (mode) => {
      const runner = create.call(dataSource, mode);
      const opening = openings.getStore();
      if (opening && !opening.isOver) askBeforeRelease(runner, opening);
      return runner;
    },
  );
}

function askBeforeRelease(runner: QueryRunner, opening: Opening): void {
  patch<QueryRunner['release']>(runner, 'release', (release) => async () => {
    if (!opening.isOver) await runner.query('SELECT 1').catch(() => (opening.isBroken = true));
    await release.call(runner);
  });
}
