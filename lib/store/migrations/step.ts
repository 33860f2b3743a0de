import type { Connection } from '../connection.js';
import type { Family, Product } from '../drivers/dialect-of.js';
import { NOTHING, raw, type Sql, sql } from '../sql.js';
import type { IndexName, Tables } from '../tables.js';
import { columnsOf, indexesOf, unquoted } from '../schema/catalog.js';
import { columnTypes } from '../schema/column-types.js';

/**
 * A numbered change to the tables of format 1. It only adds, and a new column is nullable or has a
 * default, so that nodes of older releases go on working. Once released, a step never changes.
 */
export interface Step {
  /** Counts from 1. With `name`, it makes the name by which TypeORM remembers the migration. */
  readonly number: number;
  readonly name: string;
  readonly additions: (target: Target) => Addition[];
}

/** The tables that a step changes, and the server that has them. */
export interface Target {
  readonly family: Family;
  readonly product: Product;
  readonly tables: Tables;
}

/**
 * A column, table or index. No table records which steps were made: the database's catalog is asked,
 * which an interrupted step or a change by hand cannot put in the wrong.
 */
export interface Addition {
  /** For messages, such as `column scheduler_task.notes`. */
  readonly description: string;
  /** The table whose lock the statements wait for, if nodes may be using it. */
  readonly alters?: Sql;
  readonly add: readonly Sql[];
  readonly remove: readonly Sql[];
  readonly isPresent: (connection: Connection) => Promise<boolean>;
}

/** A column at the end of a table, which all the databases add without rewriting its rows. */
export function newColumn({ family }: Target, table: Sql, name: string, type: string): Addition {
  return {
    description: `column ${unquoted(table)}.${name}`,
    alters: table,
    add: [sql`ALTER TABLE ${table} ADD COLUMN ${raw(name)} ${raw(type)}`],
    remove: [sql`ALTER TABLE ${table} DROP COLUMN ${raw(name)}`],
    isPresent: async (connection) => (await columnsOf(connection, family, table)).includes(name),
  };
}

/** A table. `definition` is its columns and keys. */
export function newTable({ family, product }: Target, table: Sql, definition: string): Addition {
  const { tableOptions } = columnTypes(product);
  return {
    description: `table ${unquoted(table)}`,
    add: [sql`CREATE TABLE ${table} (${raw(definition)}) ${raw(tableOptions)}`],
    remove: [sql`DROP TABLE ${table}`],
    isPresent: async (connection) => (await columnsOf(connection, family, table)).length > 0,
  };
}

/**
 * An index. MySQL and MariaDB have no partial indexes, and ignore `where`. PostgreSQL and SQLite
 * block writes to the table while they build it.
 */
export function newIndex(
  { family, tables }: Target,
  table: Sql,
  name: IndexName,
  { columns, where }: { readonly columns: string; readonly where?: string },
): Addition {
  const index = tables.index(name);
  const filter = where === undefined || family === 'mysql' ? NOTHING : raw(`WHERE ${where}`);
  const create = sql`CREATE INDEX ${index} ON ${table} (${raw(columns)}) ${filter}`;
  const schema = tables.schema === undefined ? NOTHING : raw(`"${tables.schema}".`);
  const drop =
    family === 'mysql'
      ? sql`DROP INDEX ${index} ON ${table}`
      : sql`DROP INDEX IF EXISTS ${schema}${index}`;
  return {
    description: `index ${unquoted(index)}`,
    alters: table,
    // An operator's failed CREATE INDEX CONCURRENTLY leaves an invalid index under the name.
    add: family === 'postgres' ? [drop, create] : [create],
    remove: [drop],
    isPresent: async (connection) =>
      (await indexesOf(connection, family, table)).includes(unquoted(index)),
  };
}
