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
