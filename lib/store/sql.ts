import { type Encoding, escapeJson } from './encoding.js';

/** A statement or a part of one. Its values stay apart from its text until a database's `query` sends it. */
export class Sql {
  constructor(
    private readonly strings: readonly string[],
    private readonly parts: readonly unknown[],
  ) {}

  /**
   * The text and its parameters, with `$1` placeholders if `numbered`, else `?`. `encoding` is given
   * for a database that is not in UTF-8.
   */
  render(numbered: boolean, encoding?: Encoding): { text: string; values: unknown[] } {
    const values: unknown[] = [];
    const placeholder = (value: unknown): string => {
      values.push(value);
      return numbered ? `$${values.length}` : '?';
    };
    return { text: this.format(placeholder, encoding), values };
  }

  /** The text, with what `write` returns in place of each value. */
  format(write: (value: unknown) => string, encoding?: Encoding): string {
    let text = this.strings[0] ?? '';
    for (let index = 0; index < this.parts.length; index++) {
      const given = this.parts[index];
      const part = given instanceof ByEncoding ? given.choose(encoding) : given;
      text += part instanceof Sql ? part.format(write, encoding) : write(part);
      text += this.strings[index + 1] ?? '';
    }
    return text;
  }
}

/** A value or fragment that takes another form in a PostgreSQL database that is not in UTF-8. */
export class ByEncoding {
  constructor(
    private readonly usual: unknown,
    private readonly adapt: (encoding: Encoding) => unknown,
  ) {}

  choose(encoding: Encoding | undefined): unknown {
    return encoding ? this.adapt(encoding) : this.usual;
  }
}

/** JSON as a parameter. It escapes the characters that the database's encoding may lack. */
export function storableJson(json: string): ByEncoding {
  return new ByEncoding(json, (encoding) => escapeJson(json, encoding));
}

/** Builds a statement. A nested `Sql` is inlined, and any other value becomes a parameter. */
export function sql(strings: TemplateStringsArray, ...parts: unknown[]): Sql {
  return new Sql(strings, parts);
}

/** Literal SQL text. It is not escaped, so it must contain no user input. */
export function raw(text: string): Sql {
  return new Sql([text], []);
}

/** An empty fragment, for a clause that does not apply. */
export const NOTHING = raw('');

/** Joins fragments or parameters with a separator. */
export function join(parts: readonly unknown[], separator = ', '): Sql {
  return new Sql(
    parts.map((_, index) => (index === 0 ? '' : separator)),
    parts,
  );
}

/** True if any of the conditions is, and false if there are none. */
export function anyOf(conditions: readonly Sql[]): Sql {
  if (conditions.length === 0) return raw('1 = 0');
  const enclosed = conditions.map((condition) => sql`(${condition})`);
  return sql`(${join(enclosed, ' OR ')})`;
}

/** How many SELECTs one statement combines. SQLite allows up to 500 terms in a UNION. */
export const SELECTS_IN_A_STATEMENT = 100;

/** The rows of all the SELECTs, each of which keeps its own order and limit. */
export function unionAll(selects: readonly Sql[]): Sql {
  const terms = selects.map((select, index) => sql`SELECT * FROM (${select}) ${raw(`u${index}`)}`);
  return join(terms, ' UNION ALL ');
}
