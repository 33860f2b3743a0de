// A table that ShedLock uses too, as it does under `usingDbTime()`. Times are UTC without a zone. No row
// is ever deleted, because ShedLock remembers a row and would only try to update it. There is no column
// for a fencing token, so the token is `locked_at` in microseconds, which each grant advances by 1 ms or more.
import type { Row } from '../../store/connection.js';
import { raw, type Sql } from '../../store/sql.js';
import { show } from '../../support/show.js';
import { checkKeys, checkName, MAX_NAME_LENGTH } from '../../support/validation.js';

/** Room for an owner of 150 characters, and for the suffix that marks its release. */
const OWNER_LENGTH = 160;

/** An existing table of ShedLock's, which is used as it is and never created or altered. */
export interface ShedLockOptions {
  /** As given to ShedLock's `withTableName`, with its schema if it needs one. Default `'shedlock'`. */
  table?: string;
  /**
   * On MySQL and MariaDB, the `time_zone` of the Java service's sessions, such as `'+00:00'`, if it
   * sets one. Default: both sides keep the server's.
   */
  sessionTimeZone?: string;
}

/** Checked `ShedLockOptions`, with the schema apart from the table's name. */
export type ShedLockLocation = ShedLockOptions & { schema?: string; table: string };

/** Checks the option `shedLock`, which is `true` or `ShedLockOptions`. */
export function checkShedLockOptions(
  value: unknown,
  foldName?: (name: string) => string,
): ShedLockLocation {
  const given = checkKeys(value === true ? {} : value, ['table', 'sessionTimeZone'], 'shedLock');
  const typed = checkName(given.table ?? 'shedlock', 'shedLock.table').trim();
  const parts = /^(?:([\w$]+)\.)?([\w$]+)$/.exec(foldName?.(typed) ?? typed);
  if (!parts)
    throw new Error(`shedLock.table must be "table" or "schema.table", got ${show(typed)}`);
  const zone =
    given.sessionTimeZone === undefined
      ? undefined
      : checkName(given.sessionTimeZone, 'shedLock.sessionTimeZone').trim();
  // A server knows zones by name only if its zone tables are loaded, so UTC becomes an offset.
  const sessionTimeZone = zone?.replace(/^(utc|gmt|z)$/i, '+00:00');
  return { schema: parts[1], table: parts[2]!, sessionTimeZone };
}

/** Quotes and joins the parts of a name. */
export function quoteName(quote: string, ...parts: (string | undefined)[]): Sql {
  const quoted = parts.map((part) => part && quote + part.replaceAll(quote, quote + quote) + quote);
  return raw(quoted.filter(Boolean).join('.'));
}

/** Formats a time as UTC without a zone. */
export function utcText(time: number): string {
  return new Date(time).toISOString().slice(0, -1);
}

/** Throws the error for a ShedLock table that cannot be used. */
export function refuseTable(table: Sql, why: string): never {
  throw new Error(`ShedLock's table ${table.render(false).text} ${why}`);
}

/** Checks the `name` and `type` of each column, and refuses a table that could admit two holders. */
export function checkColumns(
  table: Sql,
  columns: readonly Row[],
  timeTypes: RegExp,
): { maxNameLength: number; timeType: string } {
  const refuse = (why: string): never => refuseTable(table, why);
  if (columns.length === 0) refuse('does not exist; create it as ShedLock documents');
  const typeOf = (column: string): string => {
    const found = columns.find(({ name }) => String(name).toLowerCase() === column);
    return found ? String(found.type).toLowerCase() : refuse(`has no column ${column}`);
  };
  const sizeOf = (column: string): number => Number(/\((\d+)\)/.exec(typeOf(column))?.[1] ?? 255);

  for (const column of ['lock_until', 'locked_at']) {
    if (!timeTypes.test(typeOf(column))) {
      refuse(`needs ${column} as a timestamp with milliseconds and no zone, not ${typeOf(column)}`);
    }
  }
  if (sizeOf('locked_by') < OWNER_LENGTH) refuse('needs locked_by as varchar(255)');
  const maxNameLength = Math.min(sizeOf('name'), MAX_NAME_LENGTH);
  return { maxNameLength, timeType: typeOf('lock_until') };
}
