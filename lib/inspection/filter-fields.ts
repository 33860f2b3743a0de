import { checkCount } from '../support/validation.js';

export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 500;

/** Makes a parser for a field that may be left out, or null. */
export function optional<T>(parse: (value: unknown, key: string) => T) {
  return (value: unknown, key: string): T | undefined =>
    value === undefined || value === null ? undefined : parse(value, key);
}

export function checkPageSize(value: unknown, what: string): number {
  return checkCount(value ?? DEFAULT_PAGE_SIZE, what, MAX_PAGE_SIZE);
}
