import type { MigrationInterface, QueryRunner } from 'typeorm';
import type { Sql } from '../../store/sql.js';
import { DEFAULT_PREFIX, type TableOptions } from '../../store/tables.js';
import { dataSourceOf } from '../../store/typeorm-internals/handles.js';
import { OwnTable } from './own-table.js';

/** TypeORM orders migrations by the time that ends their names, and remembers them by those names. */
const FORMAT_1 = 1798156800001;

/** The migrations of the lock table, for `createTables: false`. */
export function lockMigrations(options: TableOptions = {}): (new () => MigrationInterface)[] {
  const place = [options.schema, options.tablePrefix ?? DEFAULT_PREFIX].filter(Boolean).join('_');
  const run = async (runner: QueryRunner, pick: (table: OwnTable) => Sql[]): Promise<void> => {
    for (const statement of pick(new OwnTable(dataSourceOf(runner), options))) {
      await runner.query(statement.render(false).text);
    }
  };

  class CreateLockTable implements MigrationInterface {
    readonly name = `CreateLockTable_${place}${FORMAT_1}`;

    up(runner: QueryRunner): Promise<void> {
      return run(runner, (table) => table.createStatements());
    }

    down(runner: QueryRunner): Promise<void> {
      return run(runner, (table) => table.dropStatements());
    }
  }

  return [CreateLockTable];
}
