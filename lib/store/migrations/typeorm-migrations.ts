import type { MigrationInterface, QueryRunner } from 'typeorm';
import { withinTransaction } from '../connection.js';
import { familyOf } from '../drivers/dialect-of.js';
import { migrationConnection, outsideMigrations } from '../postgres/outside-migrations.js';
import { queryOn } from '../shared/pooled-connection.js';
import { DEFAULT_PREFIX, type TableOptions, tablesOf } from '../tables.js';
import { dataSourceOf } from '../typeorm-internals/handles.js';
import { checkServer, createTables, dropStatements } from './prepare.js';
import { applyStep, revertStep } from './run-step.js';
import type { Step, Target } from './step.js';

/** TypeORM orders migrations by the time that ends their names, and remembers them by those names. */
const FORMAT_1 = 1798156800000;

/** The migration that makes the engine's tables in format 1. */
export function tablesMigration(options: TableOptions): new () => MigrationInterface {
  class CreateSchedulerTables implements MigrationInterface {
    readonly name = `CreateTables_${placeOf(options)}${FORMAT_1}`;

    async up(runner: QueryRunner): Promise<void> {
      const dataSource = dataSourceOf(runner);
      const family = familyOf(dataSource);
      const connection = withinTransaction((statement) => queryOn(runner, family, statement));
      await createTables(connection, family, tablesOf(dataSource, options));
    }

    async down(runner: QueryRunner): Promise<void> {
      const dataSource = dataSourceOf(runner);
      const family = familyOf(dataSource);
      for (const statement of dropStatements(family, tablesOf(dataSource, options))) {
        await queryOn(runner, family, statement);
      }
    }
  }
  return CreateSchedulerTables;
}

/** The migration of a step. It does nothing where a boot has made the step already. */
export function stepMigration(step: Step, options: TableOptions): new () => MigrationInterface {
  const targetOf = async (runner: QueryRunner): Promise<Target> => {
    const dataSource = dataSourceOf(runner);
    const family = familyOf(dataSource);
    const product = await checkServer(migrationConnection(runner), family);
    return { family, product, tables: tablesOf(dataSource, options) };
  };

  return class SchedulerStep implements MigrationInterface {
    // A second apart, which leaves the times between them to the lock table's migrations.
    readonly name = `${step.name}_${placeOf(options)}${FORMAT_1 + 1000 * step.number}`;

    async up(runner: QueryRunner): Promise<void> {
      const target = await targetOf(runner);
      await outsideMigrations(runner, target, step, (on) => applyStep(on, target, step));
    }

    async down(runner: QueryRunner): Promise<void> {
      await revertStep(migrationConnection(runner), await targetOf(runner), step);
    }
  };
}

function placeOf({ schema, tablePrefix }: TableOptions): string {
  return [schema, tablePrefix ?? DEFAULT_PREFIX].filter(Boolean).join('_');
}
