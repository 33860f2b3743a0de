import { sql, type Sql } from '../sql.js';

/** The condition for names that start with a text, as a range of the primary key. */
export function startsWith(prefix: string): Sql {
  // Names are ordered by code point, and U+10FFFF is the highest.
  const end = prefix + '\u{10FFFF}'.repeat(300);
  return sql`t.name >= ${prefix} AND t.name <= ${end}`;
}
