import { show } from '../../support/show.js';

/** Printable ASCII without the backslash, whose meaning depends on `NO_BACKSLASH_ESCAPES`. */
const PLAIN = /^[ -[\]-~]+$/;

/**
 * Writes a value as SQL that means the same under every `sql_mode` and connection character set, which
 * the drivers' escaping does not. A text becomes a constant in `charset`, which yields to the column's
 * collation, so an index still applies. It takes at most twice its bytes in UTF-8, plus 12.
 */
export function literal(value: unknown, charset: 'utf8mb4' | 'latin1'): string {
  if (typeof value === 'string') {
    // The empty text is hex too, because MariaDB's EMPTY_STRING_IS_NULL reads '' as NULL.
    if (!PLAIN.test(value)) return `_${charset} X'${Buffer.from(value).toString('hex')}'`;
    return `_${charset}'${value.includes("'") ? value.replaceAll("'", "''") : value}'`;
  }
  if (value === null || value === undefined) return 'NULL';
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean')
    return String(value);
  if (Buffer.isBuffer(value)) return `X'${value.toString('hex')}'`;
  throw new TypeError(`${show(value)} cannot be a value in a statement`);
}
