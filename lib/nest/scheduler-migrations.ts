import type { MigrationInterface } from 'typeorm';
import { lockMigrations } from '../locks/sql/migrations.js';
import { stepMigration, tablesMigration } from '../store/migrations/typeorm-migrations.js';
import { STEPS } from '../store/migrations/steps/index.js';
import type { TableOptions } from '../store/tables.js';

/**
 * The TypeORM migrations that create and upgrade the scheduler's tables, for `createTables: false`.
 * Pass the module's `schema` and `tablePrefix`, and spread the result into the DataSource's
 * `migrations`. A release that changes the tables adds to the list.
 */
export function schedulerMigrations(options: TableOptions = {}): (new () => MigrationInterface)[] {
  return [
    tablesMigration(options),
    ...lockMigrations(options),
    ...STEPS.map((step) => stepMigration(step, options)),
  ];
}
