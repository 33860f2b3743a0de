import type { Family } from '../../store/dialect.js';
import { show } from '../../support/show.js';
import { checkKeys, checkName } from '../../support/validation.js';
import { LOCK_DIALECTS } from './dialects.js';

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

/** Checked `ShedLockOptions`. */
export interface ShedLockLocation {
  readonly schema?: string;
  readonly table: string;
  readonly sessionTimeZone?: string;
}

/** Checks the option `shedLock`, which is `true` or `ShedLockOptions`. */
export function checkShedLockOptions(value: unknown, family: Family): ShedLockLocation {
  const what = 'shedLock';
  const given = checkKeys(value === true ? {} : value, ['table', 'sessionTimeZone'], what);
  const typed = checkName(given.table ?? 'shedlock', `${what}.table`).trim();
  const folded = LOCK_DIALECTS[family].foldName?.(typed) ?? typed;
  const parts = /^(?:([\w$]+)\.)?([\w$]+)$/.exec(folded);
  if (!parts)
    throw new Error(`${what}.table must be "table" or "schema.table", got ${show(typed)}`);
  const zone =
    given.sessionTimeZone === undefined
      ? undefined
      : checkName(given.sessionTimeZone, `${what}.sessionTimeZone`).trim();
  // A server knows zones by name only if its zone tables are loaded, so UTC becomes an offset.
  const sessionTimeZone = zone?.replace(/^(utc|gmt|z)$/i, '+00:00');
  return { schema: parts[1], table: parts[2]!, sessionTimeZone };
}
