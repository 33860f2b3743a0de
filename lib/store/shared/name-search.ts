import { raw, type Sql, sql } from '../sql.js';
import type { Store } from '../store.js';

/** The condition for names that contain a text, in any letter case. */
export function nameContains({ dialect }: Store, text: string): Sql {
  if (dialect.family === 'mysql') {
    // By way of capitals, as one of them can have two small forms, such as the Greek sigma.
    return sql`LOWER(UPPER(t.name)) LIKE LOWER(UPPER(${pattern(text)})) ESCAPE '!'`;
  }

  // Under the names' collation these databases fold only ASCII, so other letters are folded one by one.
  const letters = Array.from(text, (letter) => oneLetter(letter.toLowerCase()) ?? letter);
  let name = raw(/[a-z]/i.test(text) ? 'lower(t.name)' : 't.name');
  const variants = new Map<string, string>();
  Array.from(text).forEach((typed, index) => {
    const letter = letters[index] ?? typed;
    for (const variant of [typed, oneLetter(typed.toUpperCase()) ?? typed]) {
      if (variant !== letter && variant > '\x7f') variants.set(variant, letter);
    }
  });
  for (const [variant, letter] of variants) name = sql`replace(${name}, ${variant}, ${letter})`;
  return sql`${name} LIKE ${pattern(letters.join(''))} ESCAPE '!'`;
}

/** A change of case can make two letters of one, as with `ß`. */
function oneLetter(text: string): string | undefined {
  return Array.from(text).length === 1 ? text : undefined;
}

function pattern(text: string): string {
  return `%${text.replace(/[!%_]/g, '!$&')}%`;
}
