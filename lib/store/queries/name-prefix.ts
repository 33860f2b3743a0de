import { prefixPattern } from '../shared/name-search.js';
import { ByEncoding, raw, sql, type Sql } from '../sql.js';

/** The condition for names that start with a text, as a range of the primary key. */
export function startsWith(prefix: string): Sql {
  // Names are ordered by code point, and U+10FFFF is the highest.
  const end = prefix + '\u{10FFFF}'.repeat(300);
  const range = sql`t.name >= ${prefix} AND t.name <= ${end}`;
  // Other encodings lack that character. There, PostgreSQL derives the range from a pattern.
  return sql`${new ByEncoding(range, ({ lacks }) =>
    lacks?.test(prefix) ? raw('1 = 0') : sql`t.name LIKE ${prefixPattern(prefix)} ESCAPE '!'`,
  )}`;
}
