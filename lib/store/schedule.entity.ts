import { Column, Entity, PrimaryColumn, type ValueTransformer } from 'typeorm';
import { DEFAULT_PREFIX, type TableOptions } from './tables.js';

// This replaces a column's `default`, with which TypeORM would read a new row back by its key, and
// throw if `namespace` was left out.
function orElse(fallback: unknown): ValueTransformer {
  return { to: (value: unknown) => value ?? fallback, from: (value: unknown) => value };
}

/** The columns of the schedule table. */
export abstract class ScheduleColumns {
  /** The module's `namespace`. */
  @PrimaryColumn({ type: 'varchar', length: 100, transformer: orElse('default') })
  namespace: string = 'default';

  /** The task's name. */
  @PrimaryColumn({ type: 'varchar', length: 255 })
  name!: string;

  /** Replaces the code's schedule; null keeps it. */
  @Column({ name: 'cron_expression', type: 'varchar', length: 1000, nullable: true })
  cronExpression!: string | null;

  /** Replaces the code's zone; null keeps it. */
  @Column({ name: 'time_zone', type: 'varchar', length: 64, nullable: true })
  timeZone!: string | null;

  /** False pauses the task. */
  @Column({ type: Boolean, transformer: orElse(true) })
  enabled!: boolean;
}

/**
 * A row of `scheduler_schedule`, which overrides a task's schedule on all nodes. Add it to the
 * DataSource's entities; `synchronize` and `migration:generate` leave its table alone.
 */
@Entity({ name: `${DEFAULT_PREFIX}schedule`, synchronize: false })
export class ScheduleEntity extends ScheduleColumns {}

/** `ScheduleEntity` for a module with another `schema` or `tablePrefix`. Call it once. */
export function createScheduleEntity(options: TableOptions): typeof ScheduleEntity {
  const name = `${options.tablePrefix ?? DEFAULT_PREFIX}schedule`;
  @Entity({ name, schema: options.schema, synchronize: false })
  class CustomScheduleEntity extends ScheduleColumns {}
  return CustomScheduleEntity;
}
