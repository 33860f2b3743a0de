import { Semaphore } from '../../support/semaphore.js';
import { type Connection, switching } from '../connection.js';
import { isInOpenHandler } from '../typeorm-internals/open-run.js';
import { ConnectionQueue } from './connection-queue.js';

/**
 * The scheduler's share of the app's pool, for users' calls and transactional runs together. It is all
 * but one connection, so the app works on while the others wait for a locked table of ours. Runs may
 * last hours, so they leave one connection of the share to calls.
 */
export class PoolShare {
  private readonly queue: ConnectionQueue;
  private readonly runs: Semaphore;
  private readonly mostRuns: number;
  /** The transactional runs that have a connection, or wait for one. */
  private admittedRuns = 0;
  /** False if the share is one connection. A run then takes it beside a call, which must not wait for it. */
  private readonly countsRuns: boolean;

  constructor(poolSize: number, waitLimitMs: number) {
    this.queue = new ConnectionQueue(Math.max(1, poolSize - 1), waitLimitMs);
    this.mostRuns = Math.max(1, poolSize - 2);
    this.runs = new Semaphore(this.mostRuns);
    this.countsRuns = poolSize > 2;
  }

  /** How many more runs may be claimed. Chunks do not count, or back-to-back ones would never let a run in. */
  get freeForRuns(): number {
    return Math.max(0, this.mostRuns - this.admittedRuns);
  }

  admitRun(): Promise<void> {
    this.admittedRuns++;
    return this.acquire();
  }

  releaseRun(): void {
    this.admittedRuns--;
    this.release();
  }

  /** Admits the transaction of one checkpoint. Returns its release, which may be called more than once. */
  async admitChunk(): Promise<() => void> {
    await this.acquire();
    let isHeld = true;
    return (): void => {
      if (isHeld) this.release();
      isHeld = false;
    };
  }

  /**
   * Wraps the connection of users' calls, so that they get the part of the share that runs do not use.
   * A run's own call outside its transaction does not queue, as the calls ahead may wait for the run's rows.
   */
  forCalls(connection: Connection): Connection {
    const queued = this.queue.wrap(connection);
    return switching(() => (isInOpenHandler() ? connection : queued));
  }

  /** Waits for other runs only. Calls may be waiting for locked rows, and must not make a tick late. */
  private async acquire(): Promise<void> {
    await this.runs.acquire();
    if (this.countsRuns) this.queue.permits.acquireNow();
  }

  private release(): void {
    if (this.countsRuns) this.queue.permits.release();
    this.runs.release();
  }
}
