import { ByEncoding, raw, sql, type Sql } from '../sql.js';

/**
 * Implements `Dialect.nameContains` on PostgreSQL and SQLite. Under the names' collation, `lower`
 * folds only ASCII, so each other letter of the text gets a `replace` of its own.
 */
export function nameContains(text: string): Sql {
  const letters = Array.from(text, (letter) => oneLetter(letter.toLowerCase()) ?? letter);
  const variants = new Map<string, string>();
  Array.from(text).forEach((typed, index) => {
    const letter = letters[index] ?? typed;
    for (const variant of [typed, oneLetter(typed.toUpperCase()) ?? typed]) {
      if (variant !== letter && variant > '\x7f') variants.set(variant, letter);
    }
  });
  const contains = (lacks?: RegExp): Sql => {
    if (lacks?.test(text)) return raw('1 = 0');
    let name = raw(/[a-z]/i.test(text) ? 'lower(t.name)' : 't.name');
    for (const [variant, letter] of variants) {
      // Latin-1 has `ÿ` and `µ`, but not their capitals.
      if (!lacks?.test(variant)) name = sql`replace(${name}, ${variant}, ${letter})`;
    }
    return sql`${name} LIKE ${containsPattern(letters.join(''))} ESCAPE '!'`;
  };
  return sql`${new ByEncoding(contains(), ({ lacks }) => contains(lacks))}`;
}

/** A change of case can turn one letter into two, as with `ß`, and such a result is dropped. */
function oneLetter(text: string): string | undefined {
  return Array.from(text).length === 1 ? text : undefined;
}

/** The LIKE pattern for values that contain a text, with `!` as the escape character. */
export function containsPattern(text: string): string {
  return `%${prefixPattern(text)}`;
}

/** The LIKE pattern for values that start with a text, with `!` as the escape character. */
export function prefixPattern(text: string): string {
  return `${text.replace(/[!%_]/g, '!$&')}%`;
}
