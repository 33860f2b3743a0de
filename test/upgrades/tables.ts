import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DataSource, DataSourceOptions } from 'typeorm';
import { dialectOf } from '../../lib/store/drivers/dialect-of.js';
import { connect, type TestDatabase } from '../support/databases.js';

/** A new database with the dump of format 1, and a DataSource on it with one connection. */
export function loadFormat1(database: TestDatabase) {
  return loadDump(database, 1);
}

/** The same for any stored format. */
export async function loadDump(
  database: TestDatabase,
  format: number,
): Promise<{ options: DataSourceOptions; dataSource: DataSource }> {
  const options = await database.create();
  const dataSource = await connect({ ...options, poolSize: 1 } as DataSourceOptions);
  const file = join(__dirname, '..', 'store', `format-${format}`, `${database.name}.sql`);
  const statements = readFileSync(file, 'utf8').split(/;\n/).filter(Boolean);
  for (const statement of statements) await dataSource.query(statement);
  return { options, dataSource };
}

const DEFINITIONS = {
  postgres: [
    `SELECT table_name AS a, column_name AS b,
      CONCAT_WS(' ', data_type, character_maximum_length, collation_name, is_nullable) AS c
    FROM information_schema.columns WHERE table_schema NOT IN ('pg_catalog', 'information_schema')`,
    `SELECT tablename AS a, indexname AS b, 'index' AS c
    FROM pg_indexes WHERE schemaname <> 'pg_catalog'`,
  ],
  mysql: [
    `SELECT table_name AS a, column_name AS b,
      CONCAT_WS(' ', data_type, character_maximum_length, collation_name, is_nullable) AS c
    FROM information_schema.columns WHERE table_schema = DATABASE()`,
    `SELECT DISTINCT table_name AS a, index_name AS b, 'index' AS c
    FROM information_schema.statistics WHERE table_schema = DATABASE()`,
  ],
  sqlite: [
    `SELECT t.name AS a, c.name AS b, lower(c.type) || ' ' || c."notnull" AS c
    FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'`,
    "SELECT tbl_name AS a, name AS b, 'index' AS c FROM sqlite_master WHERE type = 'index'",
  ],
};

/** The columns and indexes of the engine's tables, as `table.name type`, read without `lib`. */
export async function definitionOf(dataSource: DataSource): Promise<string[]> {
  const lines: string[] = [];
  for (const statement of DEFINITIONS[dialectOf(dataSource).family]) {
    for (const { a, b, c } of await dataSource.query(statement)) lines.push(`${a}.${b} ${c}`);
  }
  return lines.filter((line) => /^scheduler_(?!lock\.)/.test(line)).sort();
}

/** The rows of the tables of format 1, with `scheduler_version` among them. */
export async function contentOf(dataSource: DataSource): Promise<Record<string, object[]>> {
  const orders = { task: 'name', run: 'id', node: 'id', schedule: 'name', version: 'version' };
  const content: Record<string, object[]> = {};
  for (const [table, order] of Object.entries(orders)) {
    content[table] = await dataSource.query(`SELECT * FROM scheduler_${table} ORDER BY ${order}`);
  }
  return content;
}
