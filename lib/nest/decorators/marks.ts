import type { PayloadSchema } from '../../task/payload.js';
import type { TaskPolicy } from '../../task/policy.js';

/** The metadata that one of this package's decorators records on a method. */
export type Mark =
  | { readonly decorator: '@Scheduled'; readonly options: unknown }
  | { readonly decorator: '@TaskOptions'; readonly policy: TaskPolicy }
  | { readonly decorator: '@OnEveryNode' }
  | {
      readonly decorator: '@TaskHandler';
      readonly name: string;
      readonly schema?: PayloadSchema;
      readonly policy?: TaskPolicy;
    };

const MARKS = 'nestjs-distributed-schedule:marks';

/** Returns a decorator that records the mark on a method. */
export function marking(mark: Mark): MethodDecorator {
  return (target, key, descriptor) => {
    const method: unknown = descriptor?.value;
    if (typeof target === 'function' || typeof key !== 'string' || typeof method !== 'function') {
      throw new Error(`${mark.decorator} on ${String(key)}: it works only on an instance method`);
    }
    const marks = [mark, ...((Reflect.getOwnMetadata(MARKS, target, key) ?? []) as Mark[])];
    // The class's metadata survives a decorator that replaces the method. The method's survives a mixin's copy.
    Reflect.defineMetadata(MARKS, marks, target, key);
    Reflect.defineMetadata(MARKS, marks, method);
  };
}

/** Returns a method's marks. As with Nest's own decorators, an override does not inherit them. */
export function marksOf(prototype: object, key: string): Mark[] {
  let owner = prototype;
  while (!Object.hasOwn(owner, key)) owner = Object.getPrototypeOf(owner) as object;
  return (Reflect.getOwnMetadata(MARKS, owner, key) ??
    Reflect.getMetadata(MARKS, Reflect.get(owner, key) as object) ??
    []) as Mark[];
}

/** Returns the marks that one decorator recorded. */
export function marksBy<Name extends Mark['decorator']>(
  marks: readonly Mark[],
  decorator: Name,
): Extract<Mark, { decorator: Name }>[] {
  return marks.filter(
    (mark): mark is Extract<Mark, { decorator: Name }> => mark.decorator === decorator,
  );
}
