import { Semaphore } from '../../support/semaphore.js';
import { startTimer } from '../../support/timer.js';
import { type Connection, databaseError } from '../connection.js';

/** Lets `size` calls use a connection's pool at once. A call that has waited `timeoutMs` for its turn fails. */
export function limited(connection: Connection, size: number, timeoutMs: number): Connection {
  const permits = new Semaphore(size);
  const inTurn = <T>(call: () => Promise<T>): Promise<T> => {
    if (permits.free > 0) return permits.run(call);
    const timeout = new AbortController();
    const cancel = startTimer(timeoutMs, () =>
      timeout.abort(databaseError(`earlier reads have had no reply within ${timeoutMs} ms`)),
    );
    return permits.run(call, timeout.signal).finally(cancel);
  };
  return {
    query: (statement) => inTurn(() => connection.query(statement)),
    transaction: (work) => inTurn(() => connection.transaction(work)),
  };
}
