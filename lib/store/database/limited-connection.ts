import type { Connection } from '../connection.js';
import { ConnectionQueue } from '../shared/connection-queue.js';

/** Lets `size` calls use a connection's pool at once. The others wait as in a `ConnectionQueue`. */
export function limited(connection: Connection, size: number, timeoutMs: number): Connection {
  const queue = new ConnectionQueue(size, timeoutMs);
  return {
    query: (statement) => queue.run(() => connection.query(statement)),
    transaction: (work) => queue.run(() => connection.transaction(work)),
  };
}
