// Finds the queues that have waiting rows. The cost follows the queues in use: no statement names a
// queue without rows, and none reads through the rows that wait.
import type { Store } from '../store.js';

/** Further ahead than any due time. */
export const ANY_TIME_AHEAD_MS = 1e15;

/** Reads the first due time of each queue that has a row due within `withinMs`, in the order of their names. */
export function readQueueDueTimes(
  store: Store,
  withinMs = ANY_TIME_AHEAD_MS,
): Promise<Map<string, number>> {
  return store.dialect.readQueueDueTimes(store, withinMs);
}
