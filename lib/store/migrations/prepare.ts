import { messageOf } from '../../support/errors.js';
import type { Connection } from '../connection.js';
import { type Family, identifyServer, type Product, versionQuery } from '../drivers/dialect-of.js';
import { join, raw, type Sql, sql } from '../sql.js';
import { createOnce } from '../create-once.js';
import type { Tables } from '../tables.js';
import { isMissingTable } from '../schema/catalog.js';
import { mysqlSchema } from '../mysql/ddl.js';
import { postgresSchema } from '../postgres/ddl.js';
import { applyStep, missingParts } from './run-step.js';
import { sqliteSchema } from '../sqlite/ddl.js';
import { STEPS } from './steps/index.js';

/**
 * The version table holds the oldest format that a node must know, and this is the newest that this
 * release does. Steps only add, so they leave the stored number alone and older nodes still boot.
 */
const NEWEST_KNOWN_FORMAT = 1;

const SCHEMAS = { postgres: postgresSchema, mysql: mysqlSchema, sqlite: sqliteSchema };

/** Which product answers. Throws for one that is too old. */
export async function checkServer(connection: Connection, family: Family): Promise<Product> {
  const { rows } = await connection.query(raw(versionQuery(family)));
  return identifyServer(family, String(rows[0]?.version));
}

/** Checks the server and the tables, and makes the tables and steps that are missing if it may. */
export async function prepareTables(
  connection: Connection,
  family: Family,
  tables: Tables,
  mayCreate: boolean,
): Promise<void> {
  const target = { family, tables, product: await checkServer(connection, family) };
  const missing = await findMissing(connection, family, tables);
  if (missing !== undefined) {
    if (!mayCreate) throw needsMigrations(`are missing (${missing})`);
    await createTables(connection, family, tables);
  }
  for (const step of STEPS) {
    const parts = await missingParts(connection, target, step);
    if (parts.length === 0) continue;
    const described = parts.map(({ description }) => description).join(', ');
    if (!mayCreate) throw needsMigrations(`lack step ${step.number}, ${step.name} (${described})`);
    await applyStep(connection, target, step);
  }
}

function needsMigrations(problem: string): Error {
  return new Error(
    `The scheduler's tables ${problem}, and createTables is false. ` +
      "Add schedulerMigrations() to the DataSource's migrations and run them",
  );
}

/** Makes whatever is missing of the tables of format 1. This is a released migration: change it by a step. */
export async function createTables(
  connection: Connection,
  family: Family,
  tables: Tables,
): Promise<void> {
  const product = await checkServer(connection, family);
  const keepPresent =
    family === 'mysql' ? 'ON DUPLICATE KEY UPDATE version = version' : 'ON CONFLICT DO NOTHING';
  await createOnce(connection, family, [
    ...(await missingSchema(connection, tables)),
    ...SCHEMAS[family](tables, product),
    sql`INSERT INTO ${tables.version} (version) VALUES (${1}) ${raw(keepPresent)}`,
  ]);
}

/** The statements that remove the tables of format 1, with all that they hold. */
export function dropStatements(family: Family, tables: Tables): Sql[] {
  const { version, task, run, node, schedule, fence } = tables;
  return [
    ...[version, task, run, node, schedule].map((table) => sql`DROP TABLE IF EXISTS ${table}`),
    sql`DROP ${raw(family === 'postgres' ? 'SEQUENCE' : 'TABLE')} IF EXISTS ${fence}`,
  ];
}

async function findMissing(
  connection: Connection,
  family: Family,
  tables: Tables,
): Promise<string | undefined> {
  const { task, run, node, schedule, fence } = tables;
  try {
    const { rows } = await connection.query(
      sql`SELECT MAX(version) AS version FROM ${tables.version}`,
    );
    const version = Number(rows[0]?.version ?? 0);
    if (version > NEWEST_KNOWN_FORMAT) {
      throw new Error(
        `The scheduler's tables are in format ${version}, written by a newer release; ` +
          `this one reads format ${NEWEST_KNOWN_FORMAT}. Upgrade nestjs-distributed-schedule`,
      );
    }
    if (version < 1) return 'no format version is stored';
    // Reading a sequence takes a right that using it does not.
    const probed = [task, run, node, schedule, ...(family === 'postgres' ? [] : [fence])];
    await connection.query(
      sql`SELECT ${join(probed.map((table) => sql`(SELECT 1 FROM ${table} WHERE 1 = 0)`))}`,
    );
    return undefined;
  } catch (error) {
    if (isMissingTable(error)) return messageOf((error as Error).cause);
    throw error;
  }
}

// `IF NOT EXISTS` alone asks for the right to make schemas even where there is one.
async function missingSchema(connection: Connection, { schema }: Tables): Promise<Sql[]> {
  if (schema === undefined) return [];
  const { rows } = await connection.query(
    sql`SELECT 1 FROM pg_namespace WHERE nspname = ${schema}`,
  );
  return rows.length > 0 ? [] : [raw(`CREATE SCHEMA IF NOT EXISTS "${schema}"`)];
}
