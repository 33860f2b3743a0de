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

/** Writes a statement. A nested `Sql` is put in place; anything else becomes a parameter. */
export function sql(strings: TemplateStringsArray, ...parts: unknown[]): Sql {
  return new Sql(strings, parts);
}

/** SQL text that holds nothing of a user's. */
export function raw(text: string): Sql {
  return new Sql([text], []);
}

/** No text at all. */
export const NOTHING = raw('');

/** Parts or parameters with a separator between them. */
export function join(parts: readonly unknown[], separator = ', '): Sql {
  return new Sql(
    parts.map((_, index) => (index === 0 ? '' : separator)),
    parts,
  );
}
