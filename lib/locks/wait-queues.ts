import { storeFailure } from './errors.js';
import type { Lease } from './lease.js';
import { WaitQueue, type WaitRequest, YIELD_MS } from './wait-queue.js';

/** The wait queue of each lock that is in use in this process. */
export class WaitQueues {
  private readonly queues = new Map<string, WaitQueue>();
  /** Oldest first. An idle queue is kept briefly, so that calls in a loop share one time slice. */
  private readonly idleSince = new Map<string, number>();

  join(name: string, request: WaitRequest): Promise<Lease | null> {
    for (const signal of request.signals) signal.throwIfAborted();
    const queue = this.queues.get(name) ?? new WaitQueue(() => this.markIdle(name));
    this.queues.set(name, queue);
    this.idleSince.delete(name);
    return queue.join(request);
  }

  /** Waiters fail first, so that a caller with only some of its locks gets a `LockStoreError`. */
  failAll(reason: string): void {
    for (const [name, queue] of this.queues) queue.rejectAll(storeFailure(name, new Error(reason)));
    for (const queue of this.queues.values()) queue.markLost(reason);
  }

  private markIdle(name: string): void {
    const now = performance.now();
    this.idleSince.set(name, now);
    for (const [oldest, since] of this.idleSince) {
      if (now - since < YIELD_MS) break;
      this.idleSince.delete(oldest);
      this.queues.delete(oldest);
    }
  }
}
