import { types } from 'node:util';
import { show } from './show.js';

/** The most characters in the name of a task or handler. */
export const MAX_NAME_LENGTH = 255;

/** Returns the name, or throws if some database would truncate, alter or reject it. */
export function checkName(value: unknown, what = 'name', limit = MAX_NAME_LENGTH): string {
  if (typeof value !== 'string' || value.trim() === '') {
    throw new Error(`the ${what} must be a string that is not blank, got ${show(value)}`);
  }
  if (value.length > limit && (value.length > 2 * limit || Array.from(value).length > limit)) {
    throw new Error(`the ${what} is longer than ${limit} characters`);
  }
  if (!isStorable(value)) {
    throw new Error(`the ${what} ${show(value)} holds a NUL or half of a surrogate pair`);
  }
  return value;
}

/** Returns a Date's time in epoch milliseconds, or throws if the value is no valid Date. */
export function checkDate(value: unknown, what: string): number {
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return value.getTime();
  throw new Error(`${what} must be a valid Date, got ${show(value)}`);
}

/** Whether every database stores this text unchanged. */
export function isStorable(text: string): boolean {
  return !text.includes('\0') && !/\p{Surrogate}/u.test(text);
}

/** Throws unless the value is an object with only known keys, so that a typo is not ignored. */
export function checkKeys(
  value: unknown,
  known: readonly string[],
  what: string,
): Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new Error(`${what} must be an object, got ${show(value)}`);
  }
  for (const key of Object.keys(value)) {
    if (!known.includes(key)) {
      throw new Error(`unknown key ${show(key)} in ${what}; known are ${known.join(', ')}`);
    }
  }
  return value as Record<string, unknown>;
}

/** For each key of an object, a function that returns the key's parsed value or throws. */
export type FieldParsers<Key extends string = string> = Record<
  Key,
  (value: unknown, key: string) => unknown
>;

/** The object that `parseFields` returns for these parsers. */
export type ParsedFields<Parsers extends FieldParsers> = {
  readonly [Key in keyof Parsers]: ReturnType<Parsers[Key]>;
};

/** Refuses unknown keys, and calls every parser: also for a missing key, which may have a default. */
export function parseFields<Parsers extends FieldParsers>(
  value: unknown,
  parsers: Parsers,
  what: string,
): ParsedFields<Parsers> {
  const given = checkKeys(value, Object.keys(parsers), what);
  const entries = Object.entries(parsers).map(([key, parse]) => [key, parse(given[key], key)]);
  return Object.fromEntries(entries) as ParsedFields<Parsers>;
}

/** Returns the choice that the value names, ignoring letter case and surrounding spaces. */
export function checkChoice<const T extends string>(
  value: unknown,
  choices: readonly T[],
  what: string,
): T {
  const typed = typeof value === 'string' ? value.trim().toLowerCase() : value;
  const choice = choices.find((known) => known === typed);
  if (choice === undefined) {
    throw new Error(`${what} must be one of ${choices.join(', ')}, got ${show(value)}`);
  }
  return choice;
}

/** Throws unless the value is a boolean, so that the string `'false'` does not count as true. */
export function checkBoolean(value: unknown, what: string): boolean {
  if (typeof value !== 'boolean') {
    throw new Error(`${what} must be true or false, got ${show(value)}`);
  }
  return value;
}

/** Throws unless the value is a whole number from 1 to `max`. */
export function checkCount(value: unknown, what: string, max = 1_000_000): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < 1 || value > max) {
    throw new Error(`${what} must be a whole number from 1 to ${max}, got ${show(value)}`);
  }
  return value;
}

/** Throws unless the value is a function. */
export function checkFunction<T>(value: T, what: string): T {
  if (typeof value === 'function') return value;
  throw new Error(`${what} must be a function, got ${show(value)}`);
}
