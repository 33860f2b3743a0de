import type { MigrationInterface, QueryRunner } from 'typeorm';
import { migrationName } from '../../store/migrations/typeorm-migrations.js';
import type { TableOptions } from '../../store/tables.js';
import { dataSourceOf } from '../../store/typeorm-internals/handles.js';
import { OwnTable } from './own-table.js';

/** The migrations of the lock table, for `createTables: false`. */
export function lockMigrations(options: TableOptions = {}): (new () => MigrationInterface)[] {
  const run = async (runner: QueryRunner, action: 'create' | 'drop'): Promise<void> => {
    for (const statement of new OwnTable(dataSourceOf(runner), options).syntax[action]) {
      await runner.query(statement.render(false).text);
    }
  };

  class CreateLockTable implements MigrationInterface {
    readonly name = migrationName('CreateLockTable', options, 1);

    up(runner: QueryRunner): Promise<void> {
      return run(runner, 'create');
    }

    down(runner: QueryRunner): Promise<void> {
      return run(runner, 'drop');
    }
  }

  return [CreateLockTable];
}
