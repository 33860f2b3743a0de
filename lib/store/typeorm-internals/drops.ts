import type { DataSource } from 'typeorm';
import { patch, type Restore } from './patch.js';

/** Passes each `dropDatabase` of a DataSource, and so each `synchronize(true)`, through `around`. */
export function interceptDrops(
  dataSource: DataSource,
  around: (drop: () => Promise<void>) => Promise<void>,
): Restore {
  return patch<DataSource['dropDatabase']>(
    dataSource,
    'dropDatabase',
    (dropDatabase) => () => around(() => dropDatabase.call(dataSource)),
  );
}
