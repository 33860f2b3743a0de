import { queryColumn } from '../connection.js';
import type { Dialect } from '../dialect.js';
import { claim } from '../shared/claim.js';
import { nameContains } from '../shared/name-search.js';
import { onConflictUpdate, skipScanDueTimes } from '../shared/statements.js';
import { insertStatement, renew, write } from '../shared/write.js';
import { join, NOTHING, raw, sql } from '../sql.js';
import { newToken } from '../store.js';
import { ddl } from './ddl.js';
import { driver } from './driver.js';

/** SQLite, where a transaction that writes locks the whole file. */
export const sqlite: Dialect = {
  family: 'sqlite',
  driver,
  ddl,
  now: raw("CAST(round(unixepoch('subsec') * 1000) AS integer)"),
  // A statement can have 32,766 parameters, and a row needs up to 40.
  batchSize: 500,
  positionFunction: 'instr',
  timeParameter: (time) => sql`${time}`,
  lock: () => NOTHING,
  oneOf: (values) => sql`IN (${join(values)})`,
  using: (tables, index) =>
    index === 'primary' ? NOTHING : sql`INDEXED BY ${tables.index(index)}`,
  upsert: onConflictUpdate,
  nameContains,
  readQueueDueTimes: skipScanDueTimes,
  claim,
  renew,
  write,
  insert(store, tasks) {
    const insert = insertStatement(store, tasks, newToken());
    return queryColumn(store.connection, sql`${insert} ON CONFLICT DO NOTHING RETURNING name`);
  },
};
