import type { StoredWork } from '../../runtime/work.js';
import { checking } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { checkName } from '../../support/validation.js';
import type { PayloadSchema } from '../../task/payload.js';

type Method = (...values: never[]) => unknown;
type Unstorable = bigint | symbol | Method | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>;

type StoredKey<T, Key extends keyof T> = Key extends symbol
  ? never
  : unknown extends T[Key]
    ? Key
    : [Exclude<T[Key], undefined>] extends [Method]
      ? never
      : Key;

/**
 * The type of a value after `JSON.stringify` and `JSON.parse`: a `Date` is a string, an object has
 * no methods, and what JSON cannot hold, such as a `Map` or a `bigint`, is `never`.
 */
export type Jsonified<T> = unknown extends T
  ? T
  : T extends { toJSON(): infer Json }
    ? Jsonified<Json>
    : T extends string | number | boolean | null | undefined | void
      ? T
      : T extends Unstorable
        ? never
        : T extends readonly (infer Item)[]
          ? Item[] extends T
            ? Jsonified<Item>[]
            : { [Index in keyof T]: Jsonified<T[Index]> }
          : { [Key in keyof T as StoredKey<T, Key>]: Jsonified<T[Key]> };

/** A kind of stored task: its handler's name, the payload that a caller passes, and what the handler receives. */
export interface TaskType<Payload = void, Received = Jsonified<Payload>> {
  /** The handler's name, which is stored with each task. */
  readonly name: string;
  /** Checks each payload when it is scheduled, and again before it runs. */
  readonly schema?: PayloadSchema<unknown, Received>;
  /** Returns the work to pass to `DynamicTaskService`. */
  readonly with: (payload: Payload) => StoredWork;
}

/** What the `@TaskHandler` of a task receives: `PayloadOf<typeof closeOrder>`. */
export type PayloadOf<Type> = Type extends TaskType<never, infer Received> ? Received : never;

type TypesOf<Schema extends PayloadSchema> = NonNullable<Schema['~standard']['types']>;

/**
 * Names a kind of stored task, with the types of a Standard Schema such as zod's or valibot's. The
 * schema sees the payload as it comes back from JSON, and the handler receives its output.
 */
export function defineTask<Schema extends PayloadSchema>(
  name: string,
  schema: Schema,
): TaskType<TypesOf<Schema>['input'], TypesOf<Schema>['output']>;
/** Names a kind of stored task, so that the compiler checks its payload at the call and in the handler. */
export function defineTask<Payload = void>(
  name: string,
  schema?: PayloadSchema<unknown, Jsonified<Payload>>,
): TaskType<Payload>;
export function defineTask(name: string, schema?: PayloadSchema): TaskType<unknown> {
  checking(`defineTask(${show(name)})`, () => {
    checkName(name);
    if (schema !== undefined && typeof schema?.['~standard']?.validate !== 'function') {
      throw new Error(`the second argument must be a Standard Schema, got ${show(schema)}`);
    }
  });
  return { name, schema, with: (payload) => ({ handler: name, payload, schema }) };
}
