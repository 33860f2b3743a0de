/** A statement or a part of one. Values never become SQL text: they are sent as parameters. */
export class Sql {
  constructor(
    private readonly strings: readonly string[],
    private readonly parts: readonly unknown[],
  ) {}

  /** The text and its parameters, with `$1` placeholders if `numbered`, else `?`. */
  render(numbered: boolean, values: unknown[] = []): { text: string; values: unknown[] } {
    let text = this.strings[0] ?? '';
    this.parts.forEach((part, index) => {
      if (part instanceof Sql) {
        text += part.render(numbered, values).text;
      } else {
        values.push(part);
        text += numbered ? `$${values.length}` : '?';
      }
      text += this.strings[index + 1] ?? '';
    });
    return { text, values };
  }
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
