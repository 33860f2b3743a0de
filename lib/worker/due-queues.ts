import { isWholeQueue } from '../store/claim-filter.js';
import { type LeaseQuery, type Peek, peek } from '../store/queries/claims.js';
import { readQueueDueTimes } from '../store/queries/queues.js';
import type { ClaimFilter, Store } from '../store/store.js';
import type { Queues, QueueState } from './queues.js';

/** A queue, and the first due time among the rows that a filter selects from it. */
export interface DueQueue {
  readonly queue: QueueState;
  readonly filter: ClaimFilter;
  readonly dueAt: number;
}

interface DueQuery {
  readonly filterOf: (queue: QueueState) => ClaimFilter | undefined;
  /** How far ahead to look. */
  readonly withinMs: number;
  readonly leases?: LeaseQuery;
}

/**
 * Finds this node's queues that have a row due soon. A node with few queues asks about each, in one
 * statement. Any other first asks which queues have such rows, so that the rest cost it nothing.
 */
export async function findDueQueues(
  store: Store,
  queues: Queues,
  { filterOf, withinMs, leases }: DueQuery,
): Promise<Omit<Peek, 'dueTimes'> & { due: DueQueue[] }> {
  const firsts = queues.areFew ? undefined : await readQueueDueTimes(store, withinMs);
  const candidates = firsts ? [...firsts.keys()].flatMap((name) => queues.named(name)) : queues.all;
  const due: DueQueue[] = [];
  const asked = candidates.flatMap((queue) => {
    const filter = filterOf(queue);
    if (filter === undefined) return [];
    const dueAt = isWholeQueue(filter) ? firsts?.get(queue.name) : undefined;
    if (dueAt === undefined) return { queue, filter, after: -1 };
    due.push({ queue, filter, dueAt });
    return [];
  });
  const { now, expiry, dueTimes } = await peek(store, { filters: asked, withinMs, leases });
  for (const [index, { queue, filter }] of asked.entries()) {
    const dueAt = dueTimes[index] ?? null;
    if (dueAt !== null) due.push({ queue, filter, dueAt });
  }
  return { now, expiry, due: due.sort((a, b) => a.queue.index - b.queue.index) };
}
