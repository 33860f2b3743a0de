/** A method of any signature. */
type Method = (this: never, ...values: never[]) => unknown;

/** Undoes a patch. */
export type Restore = () => void;

/**
 * Replaces a method with the result of `wrap`, and returns a function that restores the original. If
 * other code has patched the method again by then, that patch stays, and this one only forwards calls.
 */
export function patch<M extends Method>(
  target: object,
  key: string,
  wrap: (original: M) => M,
): Restore {
  const before = Object.getOwnPropertyDescriptor(target, key);
  const own = before && (Reflect.get(target, key) as M);
  // An inherited method is looked up at each call, so that a later patch of the prototype applies too.
  function original(this: unknown, ...values: unknown[]): unknown {
    const method = own ?? (Reflect.get(Object.getPrototypeOf(target) as object, key) as M);
    return Reflect.apply(method, this, values);
  }
  let current: Method = wrap(original as Method as M);
  function value(this: unknown, ...values: unknown[]): unknown {
    return Reflect.apply(current, this, values);
  }
  Object.defineProperty(target, key, { value, configurable: true, writable: true });
  return (): void => {
    current = original;
    if (Object.getOwnPropertyDescriptor(target, key)?.value !== value) return;
    if (before) Object.defineProperty(target, key, before);
    else Reflect.deleteProperty(target, key);
  };
}

/** One function that undoes several patches, the last one first. */
export function restoreAll(restores: readonly Restore[]): Restore {
  return (): void => restores.toReversed().forEach((restore) => restore());
}
