import { peek } from '../store/queries/claims.js';
import type { ClaimFilter, Store } from '../store/store.js';

/** The earliest due time under each filter, looking `withinMs` ahead. Infinity where there is none. */
export async function readFirstDueTimes(
  store: Store,
  wanted: readonly ClaimFilter[],
  withinMs: number,
): Promise<number[]> {
  const filters = wanted.map((filter) => ({ filter, after: -1 }));
  const { dueTimes } = await peek(store, { filters, handlers: [], expiryAfter: 0, withinMs });
  return dueTimes.map((time) => time ?? Infinity);
}
