import type { DataSource } from 'typeorm';
import { InvalidTaskError } from '../support/errors.js';
import { show } from '../support/show.js';
import type { Ddl } from './ddl.js';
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
  | `task_${'due' | 'lease' | 'expiry' | 'kind' | 'override' | 'failing' | 'idle' | 'calendar' | 'parked'}`
  | `parked_${'turn' | 'key'}`
  | 'limit_expiry'
  | `run_${'time' | 'name' | 'status' | 'long'}`;

/** The quoted, qualified names of the tables. */
export interface Tables {
  readonly task: Sql;
  readonly run: Sql;
  readonly node: Sql;
  readonly app: Sql;
  readonly schedule: Sql;
  readonly calendar: Sql;
  readonly calendarVersion: Sql;
  readonly hold: Sql;
  readonly limit: Sql;
  readonly parked: Sql;
  readonly version: Sql;
  /** The sequence or table that issues fencing tokens. */
  readonly fence: Sql;
  readonly schema: string | undefined;
  /** The task table's name as the options give it, by which nodes of all releases find one channel. */
  readonly configuredName: string;
  readonly index: (name: IndexName) => Sql;
  /** Names a further table, such as the lock table. */
  readonly named: (base: string) => Sql;
}

/** The default of `tablePrefix`. */
export const DEFAULT_PREFIX = 'scheduler_';

// PostgreSQL silently cuts a name at 63 bytes, and the longest name of an index adds 21 to the prefix.
const PREFIX = /^\w{0,40}$/;
const SCHEMA = /^[^\0"]{1,63}$/;

/**
 * The names of the scheduler's tables. `foundSchema` applies if neither the options nor the DataSource
 * name one. Throws if the schema or the prefix is invalid.
 */
export function tablesOf(
  dataSource: DataSource,
  ddl: Ddl,
  options: TableOptions,
  foundSchema?: string,
): Tables {
  const app = dataSource.options as { schema?: string; entityPrefix?: string };
  const schema = ddl.hasSchemas ? (options.schema ?? app.schema) : undefined;
  if (schema !== undefined) check('schema', schema, SCHEMA, '1 to 63 characters, with no quote');
  const own = options.tablePrefix ?? DEFAULT_PREFIX;
  const prefix = typeof own === 'string' ? `${app.entityPrefix ?? ''}${own}` : own;
  check('tablePrefix', prefix, PREFIX, 'up to 40 letters, digits and underscores');
  const nameIn = (place: string | undefined, base: string): string =>
    (place === undefined ? '' : `${ddl.quote(place)}.`) + ddl.quote(prefix + base);
  const place = schema ?? (SCHEMA.test(foundSchema ?? '') ? foundSchema : undefined);
  const named = (base: string): Sql => raw(nameIn(place, base));
  return {
    task: named('task'),
    run: named('run'),
    node: named('node'),
    app: named('app'),
    schedule: named('schedule'),
    calendar: named('calendar'),
    calendarVersion: named('calendar_version'),
    hold: named('hold'),
    limit: named('limit'),
    parked: named('parked'),
    version: named('version'),
    fence: named('fence'),
    schema: place,
    configuredName: nameIn(schema, 'task'),
    index: (index) => raw(ddl.quote(prefix + index)),
    named,
  };
}

/** A name without its quotes, as catalogs and messages show it. */
export function unquoted(name: Sql): string {
  return name.render(false).text.replace(/["`]/g, '');
}

function check(option: string, value: unknown, pattern: RegExp, rule: string): void {
  if (typeof value === 'string' && pattern.test(value)) return;
  throw new InvalidTaskError(`The scheduler's ${option} must be ${rule}, got ${show(value)}`);
}
