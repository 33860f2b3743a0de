import { Semaphore } from '../../support/semaphore.js';
import { startTimer } from '../../support/timer.js';
import { type Connection, databaseError } from '../connection.js';

/**
 * Lets `size` calls use a pool at once. A call that waits for its turn fails once none has succeeded for
 * `timeoutMs`. So a stalled database builds no backlog, and a burst on a sound one loses no call.
 */
export class ConnectionQueue {
  readonly permits: Semaphore;
  private succeededAt = -Infinity;

  constructor(
    size: number,
    private readonly timeoutMs: number,
  ) {
    this.permits = new Semaphore(size);
  }

  /** Wraps a connection, so that its statements and transactions wait in this queue. */
  wrap(connection: Connection): Connection {
    return {
      query: (statement) => this.run(() => connection.query(statement)),
      transaction: (work) => this.run(() => connection.transaction(work)),
    };
  }

  private async run<T>(call: () => Promise<T>): Promise<T> {
    const result = await (this.permits.free > 0 ? this.permits.run(call) : this.runLater(call));
    this.succeededAt = performance.now();
    return result;
  }

  private runLater<T>(call: () => Promise<T>): Promise<T> {
    const { timeoutMs } = this;
    const timeout = new AbortController();
    const check = (): void => {
      const leftMs = this.succeededAt + timeoutMs - performance.now();
      if (leftMs > 0) cancel = startTimer(leftMs, check);
      else timeout.abort(databaseError(`no connection was free within ${timeoutMs} ms`));
    };
    let cancel = startTimer(timeoutMs, check);
    return this.permits.run(call, timeout.signal).finally(() => cancel());
  }
}
