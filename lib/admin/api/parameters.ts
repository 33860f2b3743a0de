import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from '../../inspection/filter-fields.js';
import { MAX_PREVIEW_COUNT } from '../../inspection/preview.js';
import { show } from '../../support/show.js';
import { checkChoice } from '../../support/validation.js';

/**
 * A query parameter, declared once for both parsing and the OpenAPI document. `parse` only converts
 * the text to the type that the engine takes; the engine checks the value.
 */
export interface Parameter<Value = unknown> {
  description: string;
  schema: object;
  required?: boolean;
  /** Whether the key may be repeated. `parse` then gets its values, joined by commas. */
  isList?: boolean;
  parse(text: string, key: string): Value | undefined;
}

export type Parameters = Record<string, Parameter>;

export type Values<Query extends Parameters> = {
  [Key in keyof Query]?: ReturnType<Query[Key]['parse']>;
};

/** Parses a query. Refuses an unknown or repeated key, so that a typo does not widen a filter. */
export function parseQuery(query: URLSearchParams, parameters: Parameters): Values<Parameters> {
  const values: Values<Parameters> = {};
  for (const key of new Set(query.keys())) {
    if (!Object.hasOwn(parameters, key)) {
      const known = Object.keys(parameters).join(', ') || 'none';
      throw new Error(`unknown parameter ${show(key)}; known are: ${known}`);
    }
    const texts = query.getAll(key);
    const parameter = parameters[key]!;
    if (texts.length > 1 && !parameter.isList) throw new Error(`${key} is given more than once`);
    const value = parameter.parse(texts.join(), key);
    if (value !== undefined) values[key] = value;
  }
  for (const [key, { required }] of Object.entries(parameters)) {
    if (required && values[key] === undefined) throw new Error(`${key} is required`);
  }
  return values;
}

/** Declares a parameter that counts as absent when it is empty, like a blank field of a form. */
function optional<Value>(
  description: string,
  schema: object,
  parse: (text: string, key: string) => Value | undefined,
): Parameter<Value> {
  return { description, schema, parse: (text, key) => (text ? parse(text, key) : undefined) };
}

export function required<Value>(parameter: Parameter<Value>): Parameter<Value> {
  return { ...parameter, required: true };
}

export function string(description: string): Parameter<string> {
  return optional(description, { type: 'string' }, (text) => text);
}

/** Reads an empty value as null, for a setting whose absence means something else. */
export function stringOrNull(description: string): Parameter<string | null> {
  return { description, schema: { type: 'string' }, parse: (text) => text.trim() || null };
}

/** Reads the key alone, as in `?skipSucceeded`, as true. */
export function flag(description: string): Parameter<boolean> {
  return {
    description,
    schema: { type: 'boolean' },
    parse: (text, key) => checkChoice(text || 'true', ['true', 'false'], key) === 'true',
  };
}

/** Reads only `true` as true, and passes other text on to be refused. Unlike in `flag`, blank is no yes. */
export function explicitFlag(description: string): Parameter<true | string> {
  return {
    description,
    schema: { type: 'boolean', enum: [true] },
    parse: (text) => text.trim().toLowerCase() === 'true' || text,
  };
}

/** Passes a blank name on to be refused, so that an unset shell variable does not select all. */
export function exactName(description: string): Parameter<string> {
  return { description, schema: { type: 'string' }, parse: (text) => text };
}

export function choice<Word extends string>(
  description: string,
  words: readonly Word[],
): Parameter<Word> {
  return optional(description, { type: 'string', enum: words }, (text) => text as Word);
}

/** Takes one choice or several, with commas between them or by repeating the key. */
export function choices<Word extends string>(
  description: string,
  words: readonly Word[],
): Parameter<Word[]> {
  const schema = { type: 'array', items: { type: 'string', enum: words } };
  return { ...optional(description, schema, (text) => text.split(',') as Word[]), isList: true };
}

/** Passes anything but digits on as text, so that the error shows what the client sent. */
export function count(description: string, maximum: number): Parameter<number> {
  return optional(
    description,
    { type: 'integer', minimum: 1, maximum },
    (text) => (/^\s*\d+\s*$/.test(text) ? Number(text) : text) as number,
  );
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d))?$/;

/** Accepts an ISO 8601 time with an offset, or a date, which means its midnight in UTC. */
export function time(description: string): Parameter<Date> {
  return optional(description, { type: 'string', format: 'date-time' }, (text, key) => {
    // The plus of an offset arrives as a space unless it was encoded.
    const typed = text
      .trim()
      .toUpperCase()
      .replace(/^(\S{10}) /, '$1T')
      .replace(' ', '+');
    const day = ISO_TIME.exec(typed)?.[1];
    const date = new Date(typed);
    // `Date` accepts 30 February, and rolls it over into March.
    if (!day || Number.isNaN(date.getTime()) || !new Date(day).toISOString().startsWith(day)) {
      throw new Error(`${key} must be a time like 2030-01-31T09:00:00Z, got ${show(text)}`);
    }
    return date;
  });
}

/** Passes a time on as text, for the engine to read in the task's zone. */
export function timeInZone(description: string): Parameter<string> {
  return optional(
    `${description} A day or a wall-clock time in the task's zone, or a time with an offset.`,
    { type: 'string', examples: ['2030-01-31', '2030-01-31T09:00', '2030-01-31T09:00:00Z'] },
    // The plus of an offset arrives as a space unless it was encoded.
    (text) => text.replace(/(T\d\d:[\d:.]{2,15}) (\d\d:?\d\d)$/i, '$1+$2'),
  );
}

/** How many times a preview returns. */
export const previewCount = count('How many times. Default 5.', MAX_PREVIEW_COUNT);

/** The parameters of every list. */
export const paging = {
  limit: count(`The most items in the page. Default ${DEFAULT_PAGE_SIZE}.`, MAX_PAGE_SIZE),
  cursor: string('The `nextCursor` of the page before.'),
};

/** Accepted by every route whose path has `:name`. */
export const nameParameter = exactName(
  'The name, when the path has `-` in its place. For `.` and `..`, and for proxies that decode `%2F`.',
);
