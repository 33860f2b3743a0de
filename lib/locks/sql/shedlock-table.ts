// A table that ShedLock uses too, as it does under `usingDbTime()`. Times are UTC without a zone. No row
// is ever deleted, because ShedLock remembers a row and would only try to update it. There is no column
// for a fencing token, so the token is `locked_at` in microseconds, which each grant advances by 1 ms or more.
import type { Row } from '../../store/connection.js';
import { raw, type Sql } from '../../store/sql.js';
import { MAX_NAME_LENGTH } from '../../support/validation.js';

/** Room for an owner of 150 characters, and for the suffix that marks its release. */
const OWNER_LENGTH = 160;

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
