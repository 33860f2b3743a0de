import type { MigrationInterface, QueryRunner } from 'typeorm';
import { type Connection, queryEach, withinTransaction } from '../connection.js';
import { dialectOf } from '../drivers/dialect-of.js';
import { raw, sql } from '../sql.js';
import { DEFAULT_PREFIX, type TableOptions, tablesOf } from '../tables.js';
import { dataSourceOf } from '../typeorm-internals/handles.js';
import { createTables, readTarget } from './prepare.js';
import { applyStep, revertStep } from './run-step.js';
import type { Step, Target } from './steps/step.js';

/** TypeORM orders migrations by the timestamp that ends their names, and records them by name. */
const FORMAT_1_TIMESTAMP = 1798156800000;

/** The name of a migration, whose timestamp is `offsetMs` after that of format 1. */
export function migrationName(name: string, options: TableOptions, offsetMs: number): string {
  const scope = [options.schema, options.tablePrefix ?? DEFAULT_PREFIX].filter(Boolean).join('_');
  return `${name}_${scope}${FORMAT_1_TIMESTAMP + offsetMs}`;
}

/** The migration that creates the engine's tables in format 1. */
export function tablesMigration(options: TableOptions): new () => MigrationInterface {
  return class CreateSchedulerTables implements MigrationInterface {
    readonly name = migrationName('CreateTables', options, 0);

    async up(runner: QueryRunner): Promise<void> {
      await createTables(joinedConnection(runner), await targetOf(runner, options));
    }

    async down(runner: QueryRunner): Promise<void> {
      const dataSource = dataSourceOf(runner);
      const { ddl } = dialectOf(dataSource);
      const { version, task, run, node, schedule, fence } = tablesOf(dataSource, ddl, options);
      await queryEach(joinedConnection(runner), [
        ...[version, task, run, node, schedule].map((table) => sql`DROP TABLE IF EXISTS ${table}`),
        sql`DROP ${raw(ddl.fenceKind)} IF EXISTS ${fence}`,
      ]);
    }
  };
}

/** The migration of a step. It does nothing if a boot has applied the step already. */
export function stepMigration(step: Step, options: TableOptions): new () => MigrationInterface {
  return class SchedulerStep implements MigrationInterface {
    // Steps are a second apart, which leaves the timestamps between them to the lock table.
    readonly name = migrationName(step.name, options, 1000 * step.number);

    async up(runner: QueryRunner): Promise<void> {
      const target = await targetOf(runner, options);
      const { ddl, tables } = target;
      const connection = stepConnection(runner);
      const apply = (on: Connection): Promise<void> => applyStep(on, target, step);
      if (!connection.inTransaction || !ddl.outsideMigrations) return apply(connection);
      const locked = [tables.task, ...step.additions(target).flatMap(({ alters }) => alters ?? [])];
      await ddl.outsideMigrations(dataSourceOf(runner), connection, locked, apply);
    }

    async down(runner: QueryRunner): Promise<void> {
      await revertStep(stepConnection(runner), await targetOf(runner, options), step);
    }
  };
}

function targetOf(runner: QueryRunner, options: TableOptions): Promise<Target> {
  const dataSource = dataSourceOf(runner);
  const { ddl } = dialectOf(dataSource);
  return readTarget(joinedConnection(runner), ddl, tablesOf(dataSource, ddl, options));
}

function joinedConnection(runner: QueryRunner): Connection {
  const { driver } = dialectOf(dataSourceOf(runner));
  return withinTransaction((statement) => driver.query(runner, statement));
}

/** Joins the migrations' transaction, or opens its own transactions under `transaction: 'none'`. */
function stepConnection(runner: QueryRunner): Connection {
  const joined = joinedConnection(runner);
  if (runner.isTransactionActive) return joined;
  return {
    query: (statement) => joined.query(statement),
    transaction: (work) => runner.manager.transaction(() => work(joined)),
  };
}
