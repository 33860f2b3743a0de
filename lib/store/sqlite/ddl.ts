import { messageOf } from '../../support/errors.js';
import { errorCode, queryColumn, queryEach } from '../connection.js';
import type { Ddl, Product } from '../ddl.js';
import { commonTables, partialIndexes } from '../shared/format-1.js';
import { NOTHING, raw, sql } from '../sql.js';
import { unquoted } from '../tables.js';
import { takeWriteLock } from './driver.js';

const SQLITE: Product = {
  name: 'SQLite',
  // This is the first version with a clock in milliseconds.
  oldestVersion: '3.42',
  string: (length) => `varchar(${length})`,
  longText: 'text',
  tableOptions: '',
};

/** The tables and the catalog on SQLite. */
export const ddl: Ddl = {
  fenceKind: 'TABLE',
  versionFunction: 'sqlite_version()',
  productOf: () => SQLITE,
  quote: (name) => `"${name}"`,

  format1: (tables, product) => [
    sql`CREATE TABLE IF NOT EXISTS ${tables.fence} (id integer PRIMARY KEY AUTOINCREMENT)`,
    ...commonTables(tables, {
      ...product,
      taskKeys: raw('PRIMARY KEY (namespace, name)'),
      runId: 'integer PRIMARY KEY',
      runKeys: NOTHING,
    }),
    sql`CREATE INDEX IF NOT EXISTS ${tables.index('run_time')}
      ON ${tables.run} (namespace, finished_at)`,
    ...partialIndexes(tables),
    sql`INSERT INTO ${tables.version} (version) VALUES (${1}) ON CONFLICT DO NOTHING`,
  ],
  createOnce: (outer, statements) => outer.transaction((inner) => queryEach(inner, statements)),
  indexStatements: ({ index, table, columns, filter }) => ({
    add: [sql`CREATE INDEX ${index} ON ${table} (${columns}) ${filter}`],
    remove: [sql`DROP INDEX IF EXISTS ${index}`],
  }),

  isMissingTable: (error) =>
    errorCode(error) === 'SQLITE_ERROR' && messageOf(error).includes('no such table'),
  columnsOf: (connection, table) =>
    queryColumn(connection, sql`SELECT name FROM pragma_table_info(${unquoted(table)})`),
  indexesOf: (connection, table) =>
    queryColumn(connection, sql`SELECT name FROM pragma_index_list(${unquoted(table)})`),

  // The write lock keeps other nodes out, and a process that waits for it blocks no other process.
  async tryAlter(outer, alteration, tables) {
    try {
      await outer.transaction(async (connection) => {
        await takeWriteLock({ connection, tables });
        if (await alteration.isDone(connection)) return;
        await queryEach(connection, alteration.statements);
      });
      return true;
    } catch (error) {
      if (errorCode(error) === 'SQLITE_BUSY') return false;
      throw error;
    }
  },
};
