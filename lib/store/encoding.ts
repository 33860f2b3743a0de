// A PostgreSQL database has one encoding for all its columns, which may lack a character. Payloads and
// errors then escape that character. A name is a key that operators type too, so it is refused.
import { InvalidTaskError, orElse } from '../support/errors.js';
import { show } from '../support/show.js';
import { MAX_NAME_LENGTH } from '../support/validation.js';

/** A database's encoding, other than UTF-8. */
export interface Encoding {
  /** PostgreSQL's name for it. */
  readonly name: string;
  /** Matches a character that it cannot store. If that is unknown, the server judges each name. */
  readonly lacks?: RegExp;
}

/** Matches a UTF-16 unit outside ASCII. Every encoding has all of ASCII. */
export const NON_ASCII = /[\x80-\uffff]/;

const LACKS: Record<string, RegExp> = {
  // The server stores the bytes that it is sent.
  SQL_ASCII: /(?!)/,
  LATIN1: /[\u0100-\u{10ffff}]/u,
  WIN1252: /[\x80-\x9f]|(?![€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ])[\u0100-\u{10ffff}]/u,
};

/** Starts a message that is stored as a JSON string. It is ASCII's substitute character. */
const ESCAPED = '\x1a';

/** The encoding that PostgreSQL reports by this name, or nothing for UTF-8. */
export function encodingNamed(name: string): Encoding | undefined {
  return name === 'UTF8' ? undefined : { name, lacks: LACKS[name] };
}

/** Throws if the encoding is known to lack a character of the text. */
export function checkStorable(text: string, { name, lacks }: Encoding): void {
  const found = lacks?.exec(text);
  if (!found) return;
  // A node's or an app's record is JSON, of which the error shows only the name at fault.
  const quoted = text.startsWith('{"') ? text.match(/"(?:[^"\\]|\\.)*"/g) : null;
  const shown = quoted?.find((it) => lacks?.test(it)) ?? show(text);
  throw new InvalidTaskError(
    `${shown} cannot be stored: the database's encoding, ${name}, has no ${show(found[0])}`,
  );
}

/** Throws if a name is too long for SQL_ASCII, where the length of a column counts bytes. */
export function checkNameBytes(name: string, encoding: Encoding): void {
  const bytes = Buffer.byteLength(name);
  if (encoding.name !== 'SQL_ASCII' || bytes <= MAX_NAME_LENGTH) return;
  throw new InvalidTaskError(
    `${show(name)} cannot be stored: it has ${bytes} bytes, and the database's encoding, ` +
      `SQL_ASCII, limits a name to ${MAX_NAME_LENGTH}`,
  );
}

/** Writes each character that the encoding may lack as `\uXXXX`, which any reader of JSON undoes. */
export function escapeJson(json: string, { lacks = NON_ASCII }: Encoding): string {
  return json.replace(/[\x80-\uffff]/g, (unit) =>
    lacks.test(unit) ? `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}` : unit,
  );
}

/** Undoes `escapeJson` without parsing, because payloads are compared as text. */
export function unescapeJson(stored: unknown): string {
  const json = stored as string;
  if (!json.includes('\\u')) return json;
  // An escaped backslash is matched too, so that a `u` after it does not count as an escape.
  return json.replace(/\\\\|(?:\\u[\da-f]{4}){1,1000}(?:\\ud[c-f][\da-f]{2})?/g, (escapes) =>
    JSON.stringify(JSON.parse(`"${escapes}"`)).slice(1, -1),
  );
}

/** Stores a message as a marked JSON string, if the encoding may lack one of its characters. */
export function escapeMessage(message: string, encoding: Encoding): string {
  if (!(encoding.lacks ?? NON_ASCII).test(message)) return message;
  return ESCAPED + escapeJson(JSON.stringify(message), encoding);
}

/** Undoes `escapeMessage`. */
export function unescapeMessage(stored: unknown): string {
  const text = stored as string;
  if (!text.startsWith(`${ESCAPED}"`)) return text;
  return orElse(() => JSON.parse(text.slice(1)) as string, text);
}
