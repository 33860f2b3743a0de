import { types } from 'node:util';
import { messageOf } from '../support/errors.js';
import { show } from '../support/show.js';

/** The part of a [Standard Schema](https://standardschema.dev), such as zod's or valibot's, that is used. */
export interface PayloadSchema<Input = unknown, Output = Input> {
  /** The properties that the Standard Schema specification prescribes. */
  readonly '~standard': {
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

type SchemaResult<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly SchemaIssue[] };

interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

const MAX_PAYLOAD = { bytes: 1024 * 1024, label: '1 MiB' };

/** Encodes a payload as JSON. */
export function encodePayload(payload: unknown): string | null {
  return payload === undefined ? null : encodeJson(payload, 'the payload', MAX_PAYLOAD);
}

/** Encodes a user's value. Refuses one that is over the limit, or that JSON would silently drop or empty. */
export function encodeJson(
  value: unknown,
  what: string,
  limit: { bytes: number; label: string },
): string {
  let json: string;
  try {
    json = JSON.stringify(value, refuseLossy);
  } catch (error) {
    throw new Error(`${what} cannot be stored as JSON: ${messageOf(error).split('\n')[0]}`);
  }
  const bytes = Buffer.byteLength(json);
  if (bytes > limit.bytes) {
    throw new Error(`${what} is ${bytes} bytes as JSON, over the limit of ${limit.label}`);
  }
  return json;
}

/** Decodes a stored payload. */
export function parsePayload(json: string | null): unknown {
  return json === null ? undefined : JSON.parse(json);
}

/** A schema has refused a payload. An error that a schema throws is not a refusal, and may be temporary. */
export class PayloadRefusal extends Error {}

/** Validates a payload, and returns the schema's output. */
export async function validatePayload(payload: unknown, schema: PayloadSchema): Promise<unknown> {
  const result = await schema['~standard'].validate(payload);
  if (result.issues === undefined) return result.value;
  // The value stays out of the message: an app may hide payloads from those who read errors.
  const issues = result.issues.map(explain).join('; ');
  throw new PayloadRefusal(`the payload does not pass its schema: ${issues}`);
}

function explain({ path = [], message }: SchemaIssue): string {
  const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
  return keys.length === 0 ? message : `${keys.join('.')}: ${message}`;
}

function refuseLossy(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (isLossy(value, this, key)) {
    throw new Error(`${key === '' ? 'it' : `its ${show(key)}`} is ${show(this[key])}`);
  }
  return value;
}

function isLossy(value: unknown, holder: Record<string, unknown>, key: string): boolean {
  switch (typeof value) {
    case 'string':
    case 'boolean':
      return false;
    case 'number':
      return !Number.isFinite(value);
    case 'undefined':
      return Array.isArray(holder) || key === '';
    case 'object':
      // An invalid Date turns itself into null.
      if (value === null) return types.isDate(holder[key]);
      return !Array.isArray(value) && Object.prototype.toString.call(value) !== '[object Object]';
    default:
      return true;
  }
}
