import type { Connection } from '../../store/connection.js';
import type { Family } from '../../store/drivers/dialect-of.js';
import { raw, sql, type Sql } from '../../store/sql.js';
import { show } from '../../support/show.js';
import { checkKeys, checkName, MAX_NAME_LENGTH } from '../../support/validation.js';
import type { ShedLockShape } from './shedlock-table.js';

/** An existing table of ShedLock's, which is used as it is and never created or altered. */
export interface ShedLockOptions {
  /** As given to ShedLock's `withTableName`, with its schema if need be. Default `'shedlock'`. */
  table?: string;
  /**
   * On MySQL and MariaDB, the `time_zone` of the Java service's sessions, such as `'+00:00'`, if it
   * sets one. Default: both sides keep the server's.
   */
  sessionTimeZone?: string;
}

/** Checked `ShedLockOptions`. */
export interface ShedLockLocation {
  readonly schema?: string;
  readonly table: string;
  readonly sessionTimeZone?: string;
}

/** An owner of 150 characters, and the mark of its release. */
const OWNER_LENGTH = 160;

export function checkShedLockOptions(value: unknown, family: Family): ShedLockLocation {
  const what = 'shedLock';
  const given = checkKeys(value === true ? {} : value, ['table', 'sessionTimeZone'], what);
  const typed = checkName(given.table ?? 'shedlock', `${what}.table`).trim();
  // ShedLock does not quote the name, so PostgreSQL folds it.
  const parts = /^(?:([\w$]+)\.)?([\w$]+)$/.exec(
    family === 'postgres' ? typed.toLowerCase() : typed,
  );
  if (!parts)
    throw new Error(`${what}.table must be "table" or "schema.table", got ${show(typed)}`);
  const zone =
    given.sessionTimeZone === undefined
      ? undefined
      : checkName(given.sessionTimeZone, `${what}.sessionTimeZone`).trim();
  // A server knows names only if its zone tables are loaded.
  const sessionTimeZone = zone?.replace(/^(utc|gmt|z)$/i, '+00:00');
  return { schema: parts[1], table: parts[2]!, sessionTimeZone };
}

/** Reads the table's columns, and refuses a shape on which two holders could be let in. */
export async function readShedLockShape(
  connection: Connection,
  family: Family,
  location: ShedLockLocation,
): Promise<ShedLockShape> {
  const quote = family === 'mysql' ? '`' : '"';
  const quoting = (part: string): string => quote + part.replaceAll(quote, quote + quote) + quote;
  const quoted = [location.schema, location.table]
    .flatMap((part) => (part ? quoting(part) : []))
    .join('.');
  const { rows } = await connection.query(columnsQuery(family, location, quoted));
  const refuse = (why: string): never => {
    throw new Error(`ShedLock's table ${quoted} ${why}`);
  };
  if (rows.length === 0) refuse('does not exist; create it as ShedLock documents');
  const rowOf = (column: string): Record<string, unknown> =>
    rows.find((row) => String(row.name).toLowerCase() === column) ??
    refuse(`has no column ${column}`);
  const typeOf = (column: string): string => String(rowOf(column).type).toLowerCase();
  const sizeOf = (column: string): number => Number(/\((\d+)\)/.exec(typeOf(column))?.[1] ?? 255);

  for (const column of ['lock_until', 'locked_at']) {
    if (!TIME_TYPES[family].test(typeOf(column))) {
      refuse(`needs ${column} as a timestamp with milliseconds and no zone, not ${typeOf(column)}`);
    }
  }
  if (sizeOf('locked_by') < OWNER_LENGTH) refuse('needs locked_by as varchar(255)');
  // The other databases refuse the statement by themselves.
  const nameIndex =
    family === 'mysql'
      ? raw(
          quoting(
            (await readNameIndex(connection, location)) ?? refuse('needs name as its primary key'),
          ),
        )
      : undefined;
  const converts = family === 'mysql' && typeOf('lock_until').startsWith('timestamp');
  const sessionTimeZone = converts ? location.sessionTimeZone : undefined;
  if (sessionTimeZone !== undefined) await checkZone(connection, sessionTimeZone);
  const maxNameLength = Math.min(sizeOf('name'), MAX_NAME_LENGTH);
  return { family, table: raw(quoted), maxNameLength, nameIndex, sessionTimeZone };
}

const TIME_TYPES: Record<Family, RegExp> = {
  postgres: /^timestamp(\([3-6]\))? without time zone$/,
  mysql: /^(timestamp|datetime)\([3-6]\)/,
  sqlite: /^(timestamp|datetime|text)/,
};

function columnsQuery(family: Family, { schema, table }: ShedLockLocation, quoted: string): Sql {
  switch (family) {
    case 'postgres':
      return sql`
        SELECT attname AS name, format_type(atttypid, atttypmod) AS type
        FROM pg_attribute WHERE attrelid = to_regclass(${quoted}) AND attnum > 0`;
    case 'mysql':
      return sql`
        SELECT column_name AS name, column_type AS type
        FROM information_schema.columns
        WHERE table_schema = ${schema ?? raw('DATABASE()')} AND table_name = ${table}`;
    case 'sqlite':
      return sql`SELECT name, type FROM pragma_table_info(${table}, ${schema ?? 'main'})`;
  }
}

/** On MySQL, the name of a unique index that has the column `name` and no other. */
async function readNameIndex(
  connection: Connection,
  { schema, table }: ShedLockLocation,
): Promise<string | undefined> {
  const { rows } = await connection.query(sql`
    SELECT index_name AS name FROM information_schema.statistics
    WHERE table_schema = ${schema ?? raw('DATABASE()')} AND table_name = ${table} AND non_unique = 0
    GROUP BY index_name HAVING COUNT(*) = 1 AND LOWER(MAX(column_name)) = 'name'`);
  return rows[0]?.name as string | undefined;
}

async function checkZone(connection: Connection, zone: string): Promise<void> {
  const { rows } = await connection.query(
    sql`SELECT 1 FROM DUAL WHERE CONVERT_TZ(UTC_TIMESTAMP(), ${zone}, '+00:00') IS NOT NULL`,
  );
  if (rows.length === 0) {
    throw new Error(`the server does not know shedLock.sessionTimeZone ${show(zone)}`);
  }
}
