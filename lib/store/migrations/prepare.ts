import { messageOf, SchedulerDatabaseError } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { Connection } from '../connection.js';
import type { Ddl, Product } from '../ddl.js';
import { join, raw, sql } from '../sql.js';
import type { Store } from '../store.js';
import type { Tables } from '../tables.js';
import { engineGrants, explainCreation, withAdvice } from '../trial/grants.js';
import { hiddenRows } from '../trial/postgres.js';
import { applyStep } from './run-step.js';
import type { Target } from './steps/step.js';
import { STEPS } from './steps/index.js';

/**
 * The newest format that this release can read. The version table holds the oldest format that a node
 * must know. Steps only add, so they leave the stored number alone, and older nodes still boot.
 */
const NEWEST_KNOWN_FORMAT = 1;

/** Identifies the server that holds the tables. Throws if it is too old. */
export async function readTarget(
  connection: Connection,
  ddl: Ddl,
  tables: Tables,
): Promise<Target> {
  const { rows } = await connection.query(raw(`SELECT ${ddl.versionFunction} AS version`));
  return { ddl, tables, product: identifyServer(ddl, String(rows[0]?.version)) };
}

/** The product that reports a version. Throws if it is too old, or only speaks the product's protocol. */
export function identifyServer(ddl: Ddl, version: string): Product {
  const product = ddl.productOf(version);
  const { name, oldestVersion } = product;
  const number = /^(?:PostgreSQL |5\.5\.5-)?(\d+(?:\.\d+)*)/.exec(version)?.[1];
  if (number && number.localeCompare(oldestVersion, 'en', { numeric: true }) >= 0) return product;
  throw new Error(
    `The scheduler needs ${name} ${oldestVersion} or later; the server is ${show(version)}`,
  );
}

/** Checks the server and the tables. With `mayCreate`, adds the missing tables and steps. */
export async function prepareTables(
  { connection, dialect, tables }: Store,
  mayCreate: boolean,
): Promise<void> {
  const target = await readTarget(connection, dialect.ddl, tables);
  const missing = await findMissing(connection, target).catch((error: unknown) => {
    const reads = engineGrants(tables, dialect.ddl).filter((it) => it.rights.includes('SELECT'));
    throw withAdvice(
      error,
      reads.map(({ on }) => ({ on, rights: ['SELECT'] })),
    );
  });
  if (missing !== undefined) {
    if (!mayCreate) throw needsMigrations(`are missing (${missing})`);
    await createTables(connection, target).catch(explainCreation);
  }
  for (const step of STEPS) {
    const lacking: string[] = [];
    for (const { description, isPresent } of step.additions(target)) {
      if (!(await isPresent(connection))) lacking.push(description);
    }
    if (lacking.length === 0) continue;
    const parts = lacking.join(', ');
    if (!mayCreate) throw needsMigrations(`lack step ${step.number}, ${step.name} (${parts})`);
    await applyStep(connection, target, step);
  }
}

function needsMigrations(problem: string): Error {
  return new SchedulerDatabaseError(
    `The scheduler's tables ${problem}, and createTables is false. ` +
      "Add schedulerMigrations() to the DataSource's migrations and run them",
  );
}

/** Creates the missing tables of format 1. This is a released migration, so changes go into a step. */
export async function createTables(connection: Connection, target: Target): Promise<void> {
  const { ddl, tables, product } = target;
  await ddl.createOnce(connection, await ddl.format1(tables, product, connection));
}

/** Returns why format 1 is incomplete, if it is. Throws if the tables have a newer format. */
async function findMissing(connection: Connection, target: Target): Promise<string | undefined> {
  const { ddl, tables } = target;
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
    if (version < 1 && (await ddl.hasRowSecurity?.(connection, tables.version))) {
      throw hiddenRows(tables.version);
    }
    if (version < 1) return 'no format version is stored';
    // A sequence is not probed, because reading it needs a right that using it does not.
    const probed = [task, run, node, schedule, ...(ddl.fenceKind === 'SEQUENCE' ? [] : [fence])];
    await connection.query(
      sql`SELECT ${join(probed.map((table) => sql`(SELECT 1 FROM ${table} WHERE 1 = 0)`))}`,
    );
    return undefined;
  } catch (error) {
    if (ddl.isMissingTable(error)) return messageOf((error as Error).cause);
    throw error;
  }
}
