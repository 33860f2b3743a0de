import { show } from './show.js';

/** The most characters in the name of a task or handler. */
export const MAX_NAME_LENGTH = 255;

/** Refuses a name that a database would cut, change or reject. */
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

/** Whether every database stores this text as it is. */
export function isStorable(text: string): boolean {
  return !text.includes('\0') && !/\p{Surrogate}/u.test(text);
}

/** Refuses anything but an object with only the known keys, so that a typo is not ignored. */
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

/** One of a few words, whatever its letter case and the spaces around it. */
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

/** A real boolean, not something truthy. */
export function checkBoolean(value: unknown, what: string): boolean {
  if (typeof value !== 'boolean') {
    throw new Error(`${what} must be true or false, got ${show(value)}`);
  }
  return value;
}

/** A whole number from 1 to `max`. */
export function checkCount(value: unknown, what: string, max = 1_000_000): number {
  if (typeof value !== 'number' || !Number.isInteger(value) || value < 1 || value > max) {
    throw new Error(`${what} must be a whole number from 1 to ${max}, got ${show(value)}`);
  }
  return value;
}
