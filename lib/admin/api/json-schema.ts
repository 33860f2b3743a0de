// The building blocks of the API's JSON Schemas.
import type { Page } from '../../task/page.js';

// A symbol key is left out of the JSON document.
const OPTIONAL = Symbol('optional');

export const string = { type: 'string' };
export const integer = { type: 'integer' };
export const boolean = { type: 'boolean' };
export const time = { type: 'string', format: 'date-time' };
export const day = { type: 'string', format: 'date' };
export const oneOf = (words: readonly string[]): object => ({ type: 'string', enum: words });
export const nullable = (schema: object): object => ({ anyOf: [schema, { type: 'null' }] });
export const optional = (schema: object): object => ({ ...schema, [OPTIONAL]: true });
export const list = (items: object): object => ({ type: 'array', items });

/** Returns a reference to an entry of `schemas`. */
export const ref = (name: string): object => ({ $ref: `#/components/schemas/${name}` });

/** Returns an object's schema. Given a `Shape`, the compiler refuses a missing or extra property. */
export function object<Shape = Record<string, unknown>>(
  properties: Record<keyof NoInfer<Shape>, object>,
): object {
  const required = Object.keys(properties).filter(
    (key) => !(OPTIONAL in properties[key as keyof Shape]),
  );
  return { type: 'object', properties, required };
}

export function counts(...keys: string[]): object {
  return object(Object.fromEntries(keys.map((key) => [key, integer])));
}

export function page(item: string): object {
  return object<Page<unknown>>({ items: list(ref(item)), nextCursor: nullable(string) });
}
