/** One page of a list. */
export interface Page<Item> {
  /** The page's items. */
  items: Item[];
  /** Pass it as `cursor` for the next page; null on the last. */
  nextCursor: string | null;
}

/** Which page of a list to return. */
export interface PageRequest {
  /** The largest number of items, up to 500. Default 50. */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string;
}
