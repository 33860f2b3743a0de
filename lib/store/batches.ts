// Escaped and in UTF-8, this much text stays under the smallest default packet limit, MariaDB's 16 MiB.
const BATCH_CHARACTERS = 2_000_000;

/** Splits items into batches that fit one statement, by count and by the length of their text. */
export function* batches<Item>(
  items: readonly Item[],
  size: number,
  lengthOf: (item: Item) => number = () => 0,
): Generator<Item[]> {
  let start = 0;
  let characters = 0;
  for (const [index, item] of items.entries()) {
    const length = lengthOf(item);
    if (index - start === size || (index > start && characters + length > BATCH_CHARACTERS)) {
      yield items.slice(start, index);
      start = index;
      characters = 0;
    }
    characters += length;
  }
  if (start < items.length) yield items.slice(start);
}

/** Calls `work` for one of the `batches` after the other, and concatenates the results. */
export async function inBatches<Item, Result>(
  items: readonly Item[],
  size: number,
  work: (batch: Item[]) => Promise<readonly Result[]>,
  lengthOf?: (item: Item) => number,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const batch of batches(items, size, lengthOf)) results.push(...(await work(batch)));
  return results;
}
