import type { DataSource } from 'typeorm';
import { InvalidTaskError } from '../support/errors.js';
import { show } from '../support/show.js';
import { familyOf } from './drivers/dialect-of.js';
import { raw, type Sql } from './sql.js';

/** Where the scheduler's tables are. */
export interface TableOptions {
  /** Their schema, on PostgreSQL. Default: the DataSource's. */
  schema?: string;
  /** What their names start with, after the DataSource's `entityPrefix`. Default `'scheduler_'`. */
  tablePrefix?: string;
}

/** The secondary indexes, each named after its table. */
export type IndexName =
  | `task_${'due' | 'lease' | 'expiry' | 'kind' | 'override' | 'failing' | 'idle'}`
  | `run_${'time' | 'name' | 'status'}`;

/** The quoted, qualified names of the tables. */
export interface Tables {
  readonly task: Sql;
  readonly run: Sql;
  readonly node: Sql;
  readonly app: Sql;
  readonly schedule: Sql;
  readonly version: Sql;
  /** A sequence on PostgreSQL, a table with an auto-increment elsewhere. */
  readonly fence: Sql;
  readonly schema: string | undefined;
  readonly index: (name: IndexName) => Sql;
}

type Source = Pick<DataSource, 'options'>;

/** The default of `tablePrefix`. */
export const DEFAULT_PREFIX = 'scheduler_';

// PostgreSQL cuts a name at 63 bytes without a word, and the longest of ours adds 13 to the prefix.
const PREFIX = /^\w{0,40}$/;
const SCHEMA = /^[^\0"]{1,63}$/;

/** The quoted and qualified name of one of the scheduler's tables. */
export function tableName(dataSource: Source, options: TableOptions, base: string): Sql {
  const schema = schemaOf(dataSource, options);
  const table = quotedName(dataSource, options, base);
  return raw(schema === undefined ? table : `"${schema}".${table}`);
}

/** The names of all the engine's tables. */
export function tablesOf(dataSource: Source, options: TableOptions): Tables {
  const name = (base: string): Sql => tableName(dataSource, options, base);
  return {
    task: name('task'),
    run: name('run'),
    node: name('node'),
    app: name('app'),
    schedule: name('schedule'),
    version: name('version'),
    fence: name('fence'),
    schema: schemaOf(dataSource, options),
    index: (index) => raw(quotedName(dataSource, options, index)),
  };
}

function quotedName(dataSource: Source, { tablePrefix }: TableOptions, base: string): string {
  const own: unknown = tablePrefix ?? DEFAULT_PREFIX;
  const prefix = typeof own === 'string' ? `${dataSource.options.entityPrefix ?? ''}${own}` : own;
  check('tablePrefix', prefix, PREFIX, 'up to 40 letters, digits and underscores');
  const name = `${prefix as string}${base}`;
  return familyOf(dataSource) === 'mysql' ? `\`${name}\`` : `"${name}"`;
}

function schemaOf(dataSource: Source, options: TableOptions): string | undefined {
  if (familyOf(dataSource) !== 'postgres') return undefined;
  const schema = options.schema ?? (dataSource.options as { schema?: string }).schema;
  if (schema !== undefined) check('schema', schema, SCHEMA, '1 to 63 characters, with no quote');
  return schema;
}

function check(option: string, value: unknown, pattern: RegExp, rule: string): void {
  if (typeof value === 'string' && pattern.test(value)) return;
  throw new InvalidTaskError(`The scheduler's ${option} must be ${rule}, got ${show(value)}`);
}
