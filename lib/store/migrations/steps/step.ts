import type { Connection } from '../../connection.js';
import type { Ddl, Product } from '../../ddl.js';
import { NOTHING, raw, sql, type Sql } from '../../sql.js';
import { type IndexName, type Tables, unquoted } from '../../tables.js';

/**
 * A numbered change to the tables of format 1. It only adds, and a new column is nullable or has a
 * default, so that nodes of older releases go on working. Once released, a step never changes.
 */
export interface Step {
  /** Steps count from 1. The number and the name form the name under which TypeORM records the migration. */
  readonly number: number;
  readonly name: string;
  readonly additions: (target: Target) => Addition[];
}

/** The tables that a step changes, and the server that has them. */
export interface Target {
  readonly ddl: Ddl;
  readonly product: Product;
  readonly tables: Tables;
}

/**
 * A column, table or index. No table records which steps were applied. The database's catalog is read
 * instead, because it stays right after an interrupted step or a manual change.
 */
interface Addition {
  /** Its name in messages, such as `column scheduler_task.notes`. */
  readonly description: string;
  /** The table whose lock the statements wait for, if nodes may be using it. */
  readonly alters?: Sql;
  readonly add: readonly Sql[];
  readonly remove: readonly Sql[];
  readonly isPresent: (connection: Connection) => Promise<boolean>;
}

/** A column at the end of a table, which every database adds without rewriting its rows. */
export function newColumn({ ddl }: Target, table: Sql, name: string, type: string): Addition {
  return {
    description: `column ${bareName(table)}.${name}`,
    alters: table,
    add: [sql`ALTER TABLE ${table} ADD COLUMN ${raw(name)} ${raw(type)}`],
    remove: [sql`ALTER TABLE ${table} DROP COLUMN ${raw(name)}`],
    isPresent: async (connection) => (await ddl.columnsOf(connection, table)).includes(name),
  };
}

/** A table. `definition` is its columns and keys. */
export function newTable({ ddl, product }: Target, table: Sql, definition: string): Addition {
  return {
    description: `table ${bareName(table)}`,
    add: [sql`CREATE TABLE ${table} (${raw(definition)}) ${raw(product.tableOptions)}`],
    remove: [sql`DROP TABLE ${table}`],
    isPresent: async (connection) => (await ddl.columnsOf(connection, table)).length > 0,
  };
}

/**
 * An index. MySQL and MariaDB have no partial indexes, and ignore `where`. PostgreSQL and SQLite
 * block writes to the table while they build it.
 */
export function newIndex(
  { ddl, tables }: Target,
  table: Sql,
  name: IndexName,
  { columns, where }: { readonly columns: string; readonly where?: string },
): Addition {
  const index = tables.index(name);
  const filter = where === undefined ? NOTHING : raw(`WHERE ${where}`);
  return {
    description: `index ${unquoted(index)}`,
    alters: table,
    ...ddl.indexStatements({ index, table, columns: raw(columns), filter }, tables),
    isPresent: async (connection) =>
      (await ddl.indexesOf(connection, table)).includes(unquoted(index)),
  };
}

function bareName(table: Sql): string {
  return unquoted(table).split('.').at(-1)!;
}
