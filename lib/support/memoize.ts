/** Remembers up to `limit` results, then starts afresh. What `compute` throws is not remembered. */
export function memoize<K, V extends {}>(limit: number, compute: (key: K) => V): (key: K) => V {
  const results = new Map<K, V>();
  return (key: K): V => {
    let result = results.get(key);
    if (result === undefined) {
      result = compute(key);
      if (results.size >= limit) results.clear();
      results.set(key, result);
    }
    return result;
  };
}

/** Remembers the result for each object, which must not change, for as long as the object lives. */
export function memoizeByObject<K extends object, V extends {}>(
  compute: (key: K) => V,
): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key: K): V => {
    let result = results.get(key);
    if (result === undefined) results.set(key, (result = compute(key)));
    return result;
  };
}
