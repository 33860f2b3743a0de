const SURROGATE = /[\uD800-\uDFFF]/;

/**
 * Sorts items by name as the databases do: by code point. Every statement and transaction takes its
 * rows in this order, so that two of them cannot deadlock.
 */
export function sortByName<Item>(items: readonly Item[], nameOf: (item: Item) => string): Item[] {
  if (items.length < 2) return [...items];
  // JavaScript compares UTF-16 units, which is quicker, and differs only beyond U+FFFF.
  if (!items.some((item) => SURROGATE.test(nameOf(item)))) {
    return items.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  }
  return items
    .map((item) => ({ item, bytes: Buffer.from(nameOf(item)) }))
    .sort((a, b) => a.bytes.compare(b.bytes))
    .map(({ item }) => item);
}
