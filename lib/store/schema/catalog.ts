import { messageOf } from '../../support/errors.js';
import { type Connection, errorCode } from '../connection.js';
import type { Family } from '../drivers/dialect-of.js';
import { type Sql, sql } from '../sql.js';

/** Whether a statement failed because its table is not there. */
export function isMissingTable(error: unknown): boolean {
  const code = errorCode(error);
  if (code === 'SQLITE_ERROR') return messageOf(error).includes('no such table');
  return code === '42P01' || code === 'ER_NO_SUCH_TABLE';
}

/** The names of a table's columns; none if there is no such table. It takes no right to alter it. */
export function columnsOf(connection: Connection, family: Family, table: Sql): Promise<string[]> {
  const statements = {
    postgres: sql`SELECT attname AS name FROM pg_attribute
      WHERE attrelid = to_regclass(${table.render(true).text}) AND NOT attisdropped`,
    mysql: sql`SHOW COLUMNS FROM ${table}`,
    sqlite: sql`SELECT name FROM pragma_table_info(${unquoted(table)})`,
  };
  return names(connection, statements[family], family === 'mysql' ? 'Field' : 'name');
}

/** The names of a table's indexes, without those that a failed concurrent build has left invalid. */
export function indexesOf(connection: Connection, family: Family, table: Sql): Promise<string[]> {
  const statements = {
    postgres: sql`SELECT relname AS name FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
      WHERE indrelid = to_regclass(${table.render(true).text}) AND indisvalid`,
    mysql: sql`SHOW INDEX FROM ${table}`,
    sqlite: sql`SELECT name FROM pragma_index_list(${unquoted(table)})`,
  };
  return names(connection, statements[family], family === 'mysql' ? 'Key_name' : 'name');
}

/** A name as the catalog and messages have it. */
export function unquoted(name: Sql): string {
  return name.render(false).text.replace(/["`]/g, '');
}

async function names(connection: Connection, statement: Sql, column: string): Promise<string[]> {
  try {
    const { rows } = await connection.query(statement);
    return rows.map((row) => String(row[column]));
  } catch (error) {
    if (isMissingTable(error)) return [];
    throw error;
  }
}
